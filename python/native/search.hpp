#pragma once

#include <nanobind/nanobind.h>

namespace gemmsmith::python {

void bind_search(nanobind::module_& module);

} // namespace gemmsmith::python
