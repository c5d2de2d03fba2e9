// Every GEMM function of CLBlast's two interfaces behind one signature.
#pragma once

#include <clblast.h>

#include <complex>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace gemmsmith::test {

using clblast::Layout;
using clblast::StatusCode;
using clblast::Transpose;
using Number = std::complex<double>;

enum class Element { f16, f32, f64, c64, c128 };
enum class Form { single, strided, listed };

/// Real types drop the imaginary parts.
std::vector<std::byte> encoded(const std::vector<Number>& numbers, Element element);
std::vector<Number> decoded(const std::vector<std::byte>& bytes, Element element);

struct Operand {
  cl_mem buffer = nullptr;
  std::vector<std::size_t> offsets{}; ///< all but a listed batch take the first
  std::size_t ld = 0, stride = 0;
  Transpose transpose = Transpose::kNo;
};

struct Arguments {
  Layout layout = Layout::kRowMajor;
  std::size_t m = 0, n = 0, k = 0, count = 0;
  std::vector<Number> alphas{}, betas{}; ///< likewise
  Operand a{}, b{}, c{};
  cl_command_queue queue = nullptr;
  cl_event* event = nullptr;
  cl_mem temp_buffer = nullptr;
};

struct Entry {
  std::string name;
  Element element;
  Form form;
  std::function<StatusCode(Arguments)> call;
};

/// The drop-in's.
const std::vector<Entry>& all_entries();

/// The drop-in's C++ function for floats, and CLBlast's own.
const Entry& drop_in(Form form);
Entry original(Form form);

} // namespace gemmsmith::test
