#include "clblast/entries.hpp"

#include <clblast_c.h>
#include <clblast_half.h>
#include <dlfcn.h>

#include <cstring>
#include <stdexcept>

namespace gemmsmith::test {
namespace {

using std::size_t;

template <class T>
void append(std::vector<std::byte>& bytes, T value) {
  bytes.resize(bytes.size() + sizeof value);
  std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
}

template <class T>
T take(const std::byte*& next) {
  T value{};
  std::memcpy(&value, next, sizeof value);
  next += sizeof value;
  return value;
}

template <class T>
constexpr Element element_of() {
  if (sizeof(T) == 2) return Element::f16;
  if (sizeof(T) == 4) return Element::f32;
  if (sizeof(T) == 16) return Element::c128;
  return std::is_same_v<T, double> ? Element::f64 : Element::c64;
}

template <class T>
class Scalars {
 public:
  explicit Scalars(const std::vector<Number>& numbers)
      : bytes_(encoded(numbers, element_of<T>())) {}
  const T* all() const { return reinterpret_cast<const T*>(bytes_.data()); }
  T first() const { return *all(); }

 private:
  std::vector<std::byte> bytes_;
};

/// L and X are either interface's types for a layout and a transpose.
template <class Status, class L, class X, class... Parameters, class... Rest>
StatusCode invoke(Status (*function)(L, X, Parameters...), const Arguments& x, Rest... rest) {
  return static_cast<StatusCode>(function(static_cast<L>(x.layout), static_cast<X>(x.a.transpose),
                                          static_cast<X>(x.b.transpose), x.m, x.n, x.k, rest...));
}

/// The function's signature tells its type and its form.
template <class Status, class L, class X, class Alpha, class... Rest>
Entry entry(const char* name, Status (*function)(L, X, X, size_t, size_t, size_t, Alpha, Rest...)) {
  using T = std::remove_const_t<std::remove_pointer_t<Alpha>>;
  constexpr bool is_listed = std::is_pointer_v<Alpha>, is_strided = sizeof...(Rest) == 16;
  constexpr bool has_temp_buffer = sizeof...(Rest) == 13;
  const auto call = [function](Arguments x) {
    const Scalars<T> alphas{x.alphas}, betas{x.betas};
    const Operand &a = x.a, &b = x.b, &c = x.c;
    if constexpr (is_listed) {
      return invoke(function, x, alphas.all(), a.buffer, a.offsets.data(), a.ld, b.buffer,
                    b.offsets.data(), b.ld, betas.all(), c.buffer, c.offsets.data(), c.ld, x.count,
                    &x.queue, x.event);
    } else if constexpr (is_strided) {
      return invoke(function, x, alphas.first(), a.buffer, a.offsets[0], a.ld, a.stride, b.buffer,
                    b.offsets[0], b.ld, b.stride, betas.first(), c.buffer, c.offsets[0], c.ld,
                    c.stride, x.count, &x.queue, x.event);
    } else if constexpr (has_temp_buffer) {
      return invoke(function, x, alphas.first(), a.buffer, a.offsets[0], a.ld, b.buffer,
                    b.offsets[0], b.ld, betas.first(), c.buffer, c.offsets[0], c.ld, &x.queue,
                    x.event, x.temp_buffer);
    } else {
      return invoke(function, x, alphas.first(), a.buffer, a.offsets[0], a.ld, b.buffer,
                    b.offsets[0], b.ld, betas.first(), c.buffer, c.offsets[0], c.ld, &x.queue,
                    x.event);
    }
  };
  const Form unlisted = is_strided ? Form::strided : Form::single;
  return {.name = name,
          .element = element_of<T>(),
          .form = is_listed ? Form::listed : unlisted,
          .call = call};
}

template <class Function>
Entry entry_in_clblast(Function* hiding) {
  Dl_info symbol{};
  ::dladdr(reinterpret_cast<void*>(hiding), &symbol);
  void* const found = ::dlsym(::dlopen("libclblast.so.1", RTLD_LAZY), symbol.dli_sname);
  if (found == nullptr || found == symbol.dli_saddr)
    throw std::runtime_error("the drop-in does not hide a function of CLBlast's");
  return entry(symbol.dli_sname, reinterpret_cast<Function*>(found));
}

} // namespace

std::vector<std::byte> encoded(const std::vector<Number>& numbers, Element element) {
  std::vector<std::byte> bytes;
  for (const Number number : numbers) {
    switch (element) {
      case Element::f16: append(bytes, FloatToHalf(static_cast<float>(number.real()))); break;
      case Element::f32: append(bytes, static_cast<float>(number.real())); break;
      case Element::f64: append(bytes, number.real()); break;
      case Element::c64: append(bytes, std::complex<float>{number}); break;
      case Element::c128: append(bytes, number); break;
    }
  }
  return bytes;
}

std::vector<Number> decoded(const std::vector<std::byte>& bytes, Element element) {
  std::vector<Number> numbers;
  for (const std::byte* next = bytes.data(); next != bytes.data() + bytes.size();) {
    switch (element) {
      case Element::f16: numbers.emplace_back(HalfToFloat(take<cl_half>(next))); break;
      case Element::f32: numbers.emplace_back(take<float>(next)); break;
      case Element::f64: numbers.emplace_back(take<double>(next)); break;
      case Element::c64: numbers.emplace_back(take<std::complex<float>>(next)); break;
      case Element::c128: numbers.push_back(take<Number>(next)); break;
    }
  }
  return numbers;
}

const std::vector<Entry>& all_entries() {
  using namespace clblast;
#define ENTRY(function) entry(#function, &(function))
  static const std::vector<Entry> entries{// The first three are in the order of Form.
                                          ENTRY(Gemm<float>),
                                          ENTRY(GemmStridedBatched<float>),
                                          ENTRY(GemmBatched<float>),
                                          ENTRY(Gemm<double>),
                                          ENTRY(GemmStridedBatched<double>),
                                          ENTRY(GemmBatched<double>),
                                          ENTRY(Gemm<std::complex<float>>),
                                          ENTRY(GemmStridedBatched<std::complex<float>>),
                                          ENTRY(GemmBatched<std::complex<float>>),
                                          ENTRY(Gemm<Number>),
                                          ENTRY(GemmStridedBatched<Number>),
                                          ENTRY(GemmBatched<Number>),
                                          ENTRY(Gemm<cl_half>),
                                          ENTRY(GemmStridedBatched<cl_half>),
                                          ENTRY(GemmBatched<cl_half>),
                                          ENTRY(CLBlastSgemm),
                                          ENTRY(CLBlastSgemmWithTempBuffer),
                                          ENTRY(CLBlastSgemmStridedBatched),
                                          ENTRY(CLBlastSgemmBatched),
                                          ENTRY(CLBlastDgemm),
                                          ENTRY(CLBlastDgemmWithTempBuffer),
                                          ENTRY(CLBlastDgemmStridedBatched),
                                          ENTRY(CLBlastDgemmBatched),
                                          ENTRY(CLBlastCgemm),
                                          ENTRY(CLBlastCgemmWithTempBuffer),
                                          ENTRY(CLBlastCgemmStridedBatched),
                                          ENTRY(CLBlastCgemmBatched),
                                          ENTRY(CLBlastZgemm),
                                          ENTRY(CLBlastZgemmWithTempBuffer),
                                          ENTRY(CLBlastZgemmStridedBatched),
                                          ENTRY(CLBlastZgemmBatched),
                                          ENTRY(CLBlastHgemm),
                                          ENTRY(CLBlastHgemmWithTempBuffer),
                                          ENTRY(CLBlastHgemmStridedBatched),
                                          ENTRY(CLBlastHgemmBatched)};
#undef ENTRY
  return entries;
}

const Entry& drop_in(Form form) { return all_entries().at(static_cast<size_t>(form)); }

Entry original(Form form) {
  if (form == Form::single) return entry_in_clblast(&clblast::Gemm<float>);
  if (form == Form::strided) return entry_in_clblast(&clblast::GemmStridedBatched<float>);
  return entry_in_clblast(&clblast::GemmBatched<float>);
}

} // namespace gemmsmith::test
