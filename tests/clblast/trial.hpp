// One call on small integers, whose result is known exactly.
#pragma once

#include "clblast/entries.hpp"

#include <memory>

namespace gemmsmith::test {

struct Release {
  void operator()(cl_context context) const { clReleaseContext(context); }
  void operator()(cl_command_queue queue) const { clReleaseCommandQueue(queue); }
  void operator()(cl_mem buffer) const { clReleaseMemObject(buffer); }
  void operator()(cl_event event) const { clReleaseEvent(event); }
};

template <class Handle>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// The one that GEMMSMITH_DEVICE names.
cl_device_id chosen_device();
Owner<cl_context> new_context();
cl_context shared_context();
Owner<cl_command_queue> new_queue(cl_context context = shared_context(),
                                  cl_command_queue_properties properties = 0);

struct Recipe {
  Layout layout = Layout::kRowMajor;
  Transpose a_transpose = Transpose::kNo, b_transpose = Transpose::kNo;
  std::size_t m = 5, n = 7, k = 3;
  std::size_t count = 4; ///< of a batch
  /// A listed batch takes them in turn, and any other call the first.
  std::vector<Number> alphas{{-1.5, 2}, {3, -1}}, betas{{0.5, -1}, {0.5, -1}, {2, 1}};
};

/// Each matrix has an offset and gaps. What the call must not read is NaN.
class Trial {
 public:
  Trial(Entry entry, cl_command_queue queue, const Recipe& recipe = {});

  /// They may be changed before the call, within the buffers.
  Arguments arguments;

  [[nodiscard]] StatusCode call() const { return entry_.call(arguments); }

  /// The first element of C's buffer that is wrong, in words, or an empty string.
  [[nodiscard]] std::string mistake(cl_command_queue reader) const;

  /// Makes the call, and waits for it on its queue.
  [[nodiscard]] std::string run() const;

 private:
  struct Storage {
    std::vector<Number> numbers{};
    Owner<cl_mem> buffer{};
  };

  void fill(Operand& operand, Storage& storage, std::size_t rows, std::size_t cols, int seed);
  void upload(Operand& operand, Storage& storage) const;
  [[nodiscard]] std::size_t place(const Operand& operand, std::size_t product, std::size_t row,
                                  std::size_t col) const;
  [[nodiscard]] Number read(const Operand& operand, std::size_t product, std::size_t row,
                            std::size_t col) const;
  [[nodiscard]] std::vector<Number> expected() const;

  Entry entry_;
  Storage a_, b_, c_;
};

} // namespace gemmsmith::test
