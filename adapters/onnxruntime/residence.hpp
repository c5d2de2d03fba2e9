// What stays on a device between runs. Nodes and sessions share it, and it goes with the last.
#pragma once

#include "adapters/onnxruntime/product.hpp"

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace gemmsmith::onnx {

std::shared_ptr<const Context> shared_context(const std::string& device);

/// How many weights this process has put on a device.
std::uint64_t upload_count();

struct Upload;

/// A node's constant operand, which goes to the device at its first use. Threads may share it.
class Weight {
 public:
  Weight(std::shared_ptr<const Context> context, Side side, bool transposed, Accuracy accuracy);

  /// `tensor` on the device; or as it is, to be streamed, if there was no room for it.
  Tensor resident(Tensor tensor);

 private:
  std::shared_ptr<const Context> context_;
  Side side_;
  bool transposed_;
  Accuracy accuracy_;

  std::mutex mutex_;
  std::shared_ptr<Upload> upload_;
};

} // namespace gemmsmith::onnx
