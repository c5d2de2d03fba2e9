// A node of a session, from its attributes to its runs.
#pragma once

#include "adapters/onnxruntime/residence.hpp"
#include "adapters/onnxruntime/runtime.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace gemmsmith::onnx {

/// What the sessions that share their options have in common.
struct Settings {
  std::string device;
  Accuracy accuracy;
};

/// Runs on several threads share it.
class Kernel {
 public:
  Kernel(const OrtApi& api, const OrtKernelInfo* info, Type type, const Settings& settings);

  void compute(OrtKernelContext* run);
  [[nodiscard]] const OrtApi& api() const { return *api_; }

 private:
  const OrtApi* api_;
  Type type_;
  Accuracy accuracy_;
  Attributes attributes_;
  std::shared_ptr<const Context> context_;
  std::optional<Weight> a_, b_;
};

/// How many times this process has computed a node on a device.
std::uint64_t product_count();

} // namespace gemmsmith::onnx
