// A context as Python drives it. Addresses cross as integers, and the package vouches for them.
#pragma once

#include <nanobind/nanobind.h>

namespace gemmsmith::python {

void bind_engine(nanobind::module_& module);

} // namespace gemmsmith::python
