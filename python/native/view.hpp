// From the package's View, in _view.py, to the library's.
#pragma once

#include "gemmsmith/view.hpp"

#include <nanobind/nanobind.h>

namespace gemmsmith::python {

using Address = std::uintptr_t;

/// The last two axes are the matrix, and any before them the batch.
View read_view(nanobind::handle view);

} // namespace gemmsmith::python
