#include "execute/host_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace gemmsmith::execute {
namespace {

using Matrix = HostMatrices::Matrix;

/// Scattered elements pass through this much host memory at a time. OpenCL's rectangular copies
/// would not serve: they allow no stride within a row, and none that is negative.
constexpr Index bounce_bytes = Index{4} << 20;

/// Gathering this much takes about as long as starting a transfer.
constexpr Index bytes_worth_a_transfer = Index{256} << 10;

enum class Direction : std::uint8_t { to_device, to_host };

bool is_one_run(const Matrix& matrix) { return matrix.rows == 1 && matrix.col_stride == 1; }

/// Moves the elements from number `first` on, counted along the rows of `host`, to or from `dense`.
template <Index Size>
void move_elements(const Matrix& host, Index first, std::span<std::byte> dense,
                   Direction direction) {
  const auto move = [direction](std::byte* scattered, std::byte* packed, Index bytes) {
    const bool up = direction == Direction::to_device;
    std::memcpy(up ? packed : scattered, up ? scattered : packed, static_cast<std::size_t>(bytes));
  };
  Index row = first / host.cols, col = first % host.cols;
  for (Index done = 0; done < std::ssize(dense) / Size; ++row, col = 0) {
    const Index run = std::min(host.cols - col, std::ssize(dense) / Size - done);
    std::byte* const scattered =
        host.first + (row * host.row_stride + col * host.col_stride) * Size;
    std::byte* const packed = dense.data() + done * Size;
    if (host.col_stride == 1) {
      move(scattered, packed, run * Size);
    } else {
      for (Index i = 0; i < run; ++i) {
        move(scattered + i * host.col_stride * Size, packed + i * Size, Size);
      }
    }
    done += run;
  }
}

/// One copy of many matrices, from start to end.
class Copy {
 public:
  Copy(const runtime::Queue& queue, cl_mem buffer, Index start, int element_bytes,
       Direction direction)
      : queue_(&queue), buffer_(buffer, /*retainObject=*/true), position_(start),
        element_bytes_(element_bytes), direction_(direction) {}

  void run(std::span<const Matrix> matrices) {
    const auto goes_alone = [&](const Matrix& matrix) {
      return is_one_run(matrix) &&
             (matrices.size() == 1 || bytes_of(matrix) >= bytes_worth_a_transfer);
    };
    for (auto first = matrices.begin(); first != matrices.end();) {
      const auto alone = std::find_if(first, matrices.end(), goes_alone);
      bounce({first, alone});
      if (alone == matrices.end()) return;
      transfer({alone->first, static_cast<std::size_t>(bytes_of(*alone))});
      first = alone + 1;
    }
  }

 private:
  [[nodiscard]] Index bytes_of(const Matrix& matrix) const {
    return matrix.rows * matrix.cols * element_bytes_;
  }

  void transfer(std::span<std::byte> bytes) {
    if (direction_ == Direction::to_device) {
      runtime::upload(*queue_, buffer_, position_, bytes);
    } else {
      runtime::download(*queue_, buffer_, position_, bytes);
    }
    position_ += std::ssize(bytes);
  }

  void bounce(std::span<const Matrix> matrices) {
    Index left = 0;
    for (const Matrix& matrix : matrices) left += bytes_of(matrix);
    bounce_.resize(static_cast<std::size_t>(std::min(left, bounce_bytes)));
    auto matrix = matrices.begin();
    for (Index moved = 0; left > 0; left -= bounce_bytes) {
      const auto part =
          std::span{bounce_}.first(static_cast<std::size_t>(std::min(left, bounce_bytes)));
      if (direction_ == Direction::to_host) transfer(part);
      for (auto rest = part; !rest.empty();) {
        const Index bytes = std::min(std::ssize(rest), bytes_of(*matrix) - moved);
        move(*matrix, moved / element_bytes_, rest.first(static_cast<std::size_t>(bytes)));
        rest = rest.subspan(static_cast<std::size_t>(bytes));
        moved = (moved + bytes) % bytes_of(*matrix);
        if (moved == 0) ++matrix;
      }
      if (direction_ == Direction::to_device) transfer(part);
    }
  }

  void move(const Matrix& host, Index first, std::span<std::byte> dense) const {
    switch (element_bytes_) {
      case 2: move_elements<2>(host, first, dense, direction_); break;
      case 4: move_elements<4>(host, first, dense, direction_); break;
      case 8: move_elements<8>(host, first, dense, direction_); break;
      default: move_elements<16>(host, first, dense, direction_);
    }
  }

  const runtime::Queue* queue_;
  cl::Buffer buffer_;
  Index position_;
  int element_bytes_;
  Direction direction_;
  std::vector<std::byte> bounce_;
};

HostMatrices in_the_order_of(const Operand& device, const Operand& host, Type type) {
  HostMatrices one(type);
  one.add(host.host,
          core::is_column_major(device.layout) ? core::transposed(host.layout) : host.layout);
  return one;
}

} // namespace

void wait_for_earlier_work(const runtime::Queue& queue, std::span<const cl_event> wait_list) {
  for (cl_event event : wait_list) runtime::wait_for(cl::Event(event, /*retainObject=*/true));
  if (queue.in_order) runtime::check(queue.commands.finish(), "waiting for the queue");
}

void HostMatrices::add(std::byte* host, core::Layout layout) {
  const auto [offset, rows, cols, row_stride, col_stride] = core::canonical(layout);
  std::byte* const first = host + offset * element_bytes_;
  if (core::canonical(layout) != core::canonical(core::dense_rows(rows, cols, offset))) {
    matrices_.push_back({.first = first,
                         .rows = rows,
                         .cols = cols,
                         .row_stride = row_stride,
                         .col_stride = col_stride});
  } else if (!matrices_.empty() && is_one_run(matrices_.back()) &&
             matrices_.back().first + matrices_.back().cols * element_bytes_ == first) {
    matrices_.back().cols += rows * cols;
  } else {
    matrices_.push_back(
        {.first = first, .rows = 1, .cols = rows * cols, .row_stride = 0, .col_stride = 1});
  }
}

void HostMatrices::upload(const runtime::Queue& queue, cl_mem to, Index start) const {
  Copy(queue, to, start, element_bytes_, Direction::to_device).run(matrices_);
}

void HostMatrices::download(const runtime::Queue& queue, cl_mem from, Index start) const {
  Copy(queue, from, start, element_bytes_, Direction::to_host).run(matrices_);
}

void copy_to_device(const runtime::Queue& queue, const Operand& from, const Operand& to,
                    Type type) {
  in_the_order_of(to, from, type).upload(queue, to.buffer, to.layout.offset * core::size_of(type));
}

void copy_to_host(const runtime::Queue& queue, const Operand& from, const Operand& to, Type type) {
  in_the_order_of(from, to, type)
      .download(queue, from.buffer, from.layout.offset * core::size_of(type));
}

} // namespace gemmsmith::execute
