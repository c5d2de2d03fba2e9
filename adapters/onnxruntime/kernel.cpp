#include "adapters/onnxruntime/kernel.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>
#include <type_traits>
#include <utility>

namespace gemmsmith::onnx {
namespace {

std::atomic<std::uint64_t> products{0};

constexpr std::array<std::pair<std::string_view, Activation>, 7> activations{{
    {"none", Activation::none},
    {"relu", Activation::relu},
    {"gelu", Activation::gelu},
    {"gelu_tanh", Activation::gelu_tanh},
    {"silu", Activation::silu},
    {"sigmoid", Activation::sigmoid},
    {"tanh", Activation::tanh},
}};

template <class T>
std::optional<T> find_attribute(const OrtApi& api, const OrtKernelInfo* info, const char* name) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    return text_of(api, api.KernelInfoGetAttribute_string, info, name);
  } else if constexpr (std::is_same_v<T, float>) {
    if (succeeded(api, api.KernelInfoGetAttribute_float(info, name, &value))) return value;
  } else {
    if (succeeded(api, api.KernelInfoGetAttribute_int64(info, name, &value))) return value;
  }
  return std::nullopt;
}

/// The runtime checks no attribute of a custom operator, and takes a wrong type for an absence.
template <class T>
T attribute(const OrtApi& api, const OrtKernelInfo* info, const char* name, T otherwise) {
  if (std::optional<T> value = find_attribute<T>(api, info, name)) return *std::move(value);
  const auto refuse_as = [name](const char* type) {
    refuse(std::string{"the attribute "} + name + " of gemmsmith.Product cannot be " + type);
  };
  if (find_attribute<float>(api, info, name)) refuse_as("a float");
  if (find_attribute<std::int64_t>(api, info, name)) refuse_as("an int");
  if (find_attribute<std::string>(api, info, name)) refuse_as("a string");
  return otherwise;
}

bool flag(const OrtApi& api, const OrtKernelInfo* info, const char* name) {
  return attribute<std::int64_t>(api, info, name, 0) != 0;
}

Activation parse_activation(const std::string& text) {
  std::string names;
  for (const auto& [name, activation] : activations) {
    if (text == name) return activation;
    names.append(names.empty() ? "" : ", ").append(name);
  }
  refuse("the activation of gemmsmith.Product is '" + text + "' but must be one of " + names);
}

Attributes attributes_of(const OrtApi& api, const OrtKernelInfo* info) {
  return {.alpha = attribute(api, info, "alpha", 1.0F),
          .beta = attribute(api, info, "beta", 1.0F),
          .transposes = {.a = flag(api, info, "transA"), .b = flag(api, info, "transB")},
          .activation = parse_activation(attribute<std::string>(api, info, "activation", "none"))};
}

/// False for an initializer that a caller may override, and for one of an enclosing graph.
bool is_constant_input(const OrtApi& api, const OrtKernelInfo* info, std::size_t index) {
  int constant = 0;
  const OrtValue* value = nullptr;
  check(api, api.KernelInfoGetConstantInput_tensor(info, index, &constant, &value));
  return constant != 0;
}

/// Null for one that is left out.
const OrtValue* input(const OrtApi& api, const OrtKernelContext* run, std::size_t index) {
  std::size_t count = 0;
  check(api, api.KernelContext_GetInputCount(run, &count));
  const OrtValue* value = nullptr;
  if (index < count) check(api, api.KernelContext_GetInput(run, index, &value));
  return value;
}

Tensor tensor_of(const OrtApi& api, const OrtValue* value, Type type) {
  OrtTensorTypeAndShapeInfo* info = nullptr;
  check(api, api.GetTensorTypeAndShape(value, &info));
  const Owned<OrtTensorTypeAndShapeInfo> owned{info, api.ReleaseTensorTypeAndShapeInfo};
  // The function for constant data came with version 23.
  void* data = nullptr;
  check(api, api.GetTensorMutableData(const_cast<OrtValue*>(value), &data));
  return host_tensor(type, data, shape_of(api, info));
}

} // namespace

Kernel::Kernel(const OrtApi& api, const OrtKernelInfo* info, Type type, const Settings& settings)
    : api_(&api), type_(type), accuracy_(settings.accuracy), attributes_(attributes_of(api, info)),
      context_(shared_context(settings.device)) {
  if (is_constant_input(api, info, 0) || flag(api, info, "constantA")) {
    a_.emplace(context_, Side::left, attributes_.transposes.a, accuracy_);
  }
  if (is_constant_input(api, info, 1) || flag(api, info, "constantB")) {
    b_.emplace(context_, Side::right, attributes_.transposes.b, accuracy_);
  }
}

void Kernel::compute(OrtKernelContext* run) {
  const auto tensor = [this](const OrtValue* value) { return tensor_of(api(), value, type_); };
  Operands operands{.a = tensor(input(api(), run, 0)), .b = tensor(input(api(), run, 1)), .c = {}};
  if (const OrtValue* c = input(api(), run, 2)) operands.c = tensor(c);

  const Shape shape = result_shape(operands.a.shape, operands.b.shape, attributes_.transposes);
  OrtValue* y = nullptr;
  check(api(), api().KernelContext_GetOutput(run, 0, shape.data(), shape.size(), &y));
  if (std::ranges::count(shape, 0) > 0) return;

  if (a_) operands.a = a_->resident(operands.a);
  if (b_) operands.b = b_->resident(operands.b);
  multiply(*context_, operands, tensor(y), attributes_, accuracy_);
  ++products;
}

std::uint64_t product_count() { return products; }

} // namespace gemmsmith::onnx
