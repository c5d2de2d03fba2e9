// Views: how the C++ interface describes a matrix in memory that the caller owns.
#pragma once

#include "gemmsmith/types.hpp"

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

namespace gemmsmith::inline GEMMSMITH_ABI {

namespace detail {

template <class T>
inline constexpr std::optional<Type> element_type{};
template <>
inline constexpr std::optional<Type> element_type<float> = Type::f32;
template <>
inline constexpr std::optional<Type> element_type<double> = Type::f64;
template <>
inline constexpr std::optional<Type> element_type<Float16> = Type::f16;
template <>
inline constexpr std::optional<Type> element_type<BFloat16> = Type::bf16;
template <>
inline constexpr std::optional<Type> element_type<std::complex<float>> = Type::c64;
template <>
inline constexpr std::optional<Type> element_type<std::complex<double>> = Type::c128;
// GCC defines the macro on some targets whose C++ lacked the type before version 13.
#if defined(__FLT16_MAX__) && (defined(__clang__) || defined(__SSE2__) || __GNUC__ >= 13)
__extension__ template <>
inline constexpr std::optional<Type> element_type<_Float16> = Type::f16;
#endif

inline gemmsmith_view with_outer_axis(gemmsmith_view view, std::int64_t size, std::int64_t stride) {
  if (view.batch_offsets != nullptr || view.batch_axes < 0 ||
      view.batch_axes >= GEMMSMITH_MAX_BATCH_AXES) {
    throw Error(Status::invalid_argument, "a view may have a list of offsets or up to " +
                                              std::to_string(GEMMSMITH_MAX_BATCH_AXES) +
                                              " batch axes, and this one is full");
  }
  for (int axis = view.batch_axes++; axis > 0; --axis) {
    view.batch_sizes[axis] = view.batch_sizes[axis - 1];
    view.batch_strides[axis] = view.batch_strides[axis - 1];
  }
  view.batch_sizes[0] = size;
  view.batch_strides[0] = stride;
  return view;
}

inline gemmsmith_view with_offsets(gemmsmith_view view, std::span<const std::int64_t> offsets) {
  if (view.batch_axes != 0) {
    throw Error(Status::invalid_argument, "a view that is a batch already cannot take offsets");
  }
  view = with_outer_axis(view, static_cast<std::int64_t>(offsets.size()), 0);
  view.batch_offsets = offsets.data();
  return view;
}

} // namespace detail

template <class T>
concept Element = detail::element_type<std::remove_const_t<T>>.has_value();

template <Element T>
inline constexpr Type type_of = *detail::element_type<std::remove_const_t<T>>;

/// A place in a cl_mem, `offset` elements from its start. It owns nothing.
template <Element T>
struct DevicePointer {
  _cl_mem* buffer = nullptr;
  std::size_t offset = 0;
};

/// A matrix, or a batch of them, that a call may read.
class ConstView {
 public:
  explicit ConstView(const gemmsmith_view& raw) : raw_(raw) {}

  [[nodiscard]] ConstView transposed() const { return ConstView{gemmsmith_transposed(raw_)}; }

  /// Real elements stay as they are.
  [[nodiscard]] ConstView conjugated() const {
    gemmsmith_view view = raw_;
    view.conjugate = view.conjugate == 0 ? 1 : 0;
    return ConstView{view};
  }

  /// `count` of these, `stride` elements apart, along a new outermost axis.
  [[nodiscard]] ConstView batched(std::int64_t count, std::int64_t stride) const {
    return ConstView{detail::with_outer_axis(raw_, count, stride)};
  }

  /// One of these at each offset from this one. The list must outlive the view.
  [[nodiscard]] ConstView batched(std::span<const std::int64_t> offsets) const {
    return ConstView{detail::with_offsets(raw_, offsets)};
  }

  [[nodiscard]] const gemmsmith_view& raw() const { return raw_; }

 private:
  gemmsmith_view raw_;
};

/// One that a call may also write.
class View : public ConstView {
 public:
  explicit View(const gemmsmith_view& raw) : ConstView(raw) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
  [[nodiscard]] View transposed() const { return View{ConstView::transposed().raw()}; }
  [[nodiscard]] View batched(std::int64_t count, std::int64_t stride) const {
    return View{ConstView::batched(count, stride).raw()};
  }
  [[nodiscard]] View batched(std::span<const std::int64_t> offsets) const {
    return View{ConstView::batched(offsets).raw()};
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

namespace detail {

template <Element T>
using ViewOf = std::conditional_t<std::is_const_v<T>, ConstView, View>;

inline std::int64_t leading_dimension(std::optional<std::int64_t> given, std::int64_t least) {
  if (given && *given < least) {
    throw Error(Status::invalid_argument, "the leading dimension is " + std::to_string(*given) +
                                              " but must be at least " + std::to_string(least));
  }
  return given.value_or(least);
}

} // namespace detail

/// Element (i, j) is data[i * row_stride + j * col_stride]. Strides may be negative or zero.
template <Element T>
detail::ViewOf<T> strided(T* data, std::int64_t rows, std::int64_t cols, std::int64_t row_stride,
                          std::int64_t col_stride) {
  return detail::ViewOf<T>{gemmsmith_host_view(static_cast<gemmsmith_type>(type_of<T>), data, rows,
                                               cols, row_stride, col_stride)};
}

template <Element T>
detail::ViewOf<T> strided(DevicePointer<T> data, std::int64_t rows, std::int64_t cols,
                          std::int64_t row_stride, std::int64_t col_stride) {
  return detail::ViewOf<T>{gemmsmith_buffer_view(static_cast<gemmsmith_type>(type_of<T>),
                                                 data.buffer, data.offset, rows, cols, row_stride,
                                                 col_stride)};
}

/// `data` is a host pointer or a DevicePointer. Without `ld`, the rows have no gaps between them.
template <class Pointer>
auto row_major(Pointer data, std::int64_t rows, std::int64_t cols,
               std::optional<std::int64_t> ld = {}) {
  return strided(data, rows, cols, detail::leading_dimension(ld, cols), 1);
}

template <class Pointer>
auto col_major(Pointer data, std::int64_t rows, std::int64_t cols,
               std::optional<std::int64_t> ld = {}) {
  return strided(data, rows, cols, 1, detail::leading_dimension(ld, rows));
}

} // namespace gemmsmith::inline GEMMSMITH_ABI
