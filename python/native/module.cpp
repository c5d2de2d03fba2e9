// gemmsmith._native, which _native.pyi describes. NumPy's rules are kept by the Python beside it.
#include "gemmsmith/gemmsmith.hpp"
#include "python/native/engine.hpp"
#include "python/native/search.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstring>
#include <exception>
#include <vector>

namespace {

namespace nb = nanobind;

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const gemmsmith::Error& error) {
    const nb::object kind = nb::module_::import_("gemmsmith._errors")
                                .attr("class_of")(static_cast<gemmsmith_status>(error.status()));
    // A driver's words need not be UTF-8.
    const auto length = static_cast<Py_ssize_t>(std::strlen(error.what()));
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), length, "replace"));
    PyErr_SetObject(kind.ptr(), message.ptr());
  }
}

/// The same memory as a NumPy array, and whether its uint16 elements stand for bfloat16. NumPy's
/// own import lacks that type, and in older versions makes every array read-only.
template <class... Access>
nb::tuple from_dlpack(const nb::ndarray<nb::device::cpu, Access...>& tensor) {
  constexpr nb::dlpack::dtype bfloat16{
      .code = static_cast<std::uint8_t>(nb::dlpack::dtype_code::Bfloat), .bits = 16, .lanes = 1};
  const bool is_bfloat16 = tensor.dtype() == bfloat16;
  const std::vector<std::size_t> shape(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim());
  nb::ndarray<nb::numpy, Access...> array(
      tensor.data(), shape.size(), shape.data(), nb::cast(tensor), tensor.stride_ptr(),
      is_bfloat16 ? nb::dtype<std::uint16_t>() : tensor.dtype());
  return nb::make_tuple(array.cast(), is_bfloat16);
}

} // namespace

NB_MODULE(_native, module) {
  // Shared contexts live until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = gemmsmith_version();
  module.def("from_dlpack", from_dlpack<>, nb::arg().noconvert());
  module.def("from_dlpack", from_dlpack<nb::ro>, nb::arg().noconvert());
  gemmsmith::python::bind_engine(module);
  gemmsmith::python::bind_search(module);
}
