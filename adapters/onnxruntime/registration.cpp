// The library's entry points, and its operators as ONNX Runtime sees them.

#include "adapters/common/settings.hpp"
#include "adapters/onnxruntime/kernel.hpp"
#include "adapters/onnxruntime/shape_inference.hpp"

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <utility>

namespace gemmsmith::onnx {
namespace {

/// The first with shape inference for custom operators.
constexpr std::uint32_t api_version = 17;

struct Signature {
  const char* name;
  ONNXTensorElementDataType element_type;
  Type type;
};

constexpr auto signatures = std::to_array<Signature>({
    {.name = "Product", .element_type = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, .type = Type::f32},
    {.name = "Product", .element_type = ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, .type = Type::f64},
    {.name = "Product", .element_type = ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, .type = Type::bf16},
    // Under a name that has f32 too, the runtime would widen most nodes, and their weights.
    {.name = "HalfProduct",
     .element_type = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16,
     .type = Type::f16},
});

/// The operator for one type, with the settings of the sessions that it serves.
struct Operator : OrtCustomOp {
  const OrtApi* api = nullptr;
  const Signature* signature = nullptr;
  Settings settings;
};

const Operator& operator_of(const OrtCustomOp* op) { return *static_cast<const Operator*>(op); }

OrtCustomOp callbacks() {
  OrtCustomOp op{};
  op.version = api_version;
  op.GetName = [](const OrtCustomOp* self) { return operator_of(self).signature->name; };
  op.GetStartVersion = [](const OrtCustomOp*) { return 1; };
  op.GetExecutionProviderType = [](const OrtCustomOp*) { return "CPUExecutionProvider"; };

  op.GetInputTypeCount = [](const OrtCustomOp*) { return std::size_t{3}; };
  op.GetOutputTypeCount = [](const OrtCustomOp*) { return std::size_t{1}; };
  op.GetInputType = op.GetOutputType = [](const OrtCustomOp* self, std::size_t) {
    return operator_of(self).signature->element_type;
  };
  op.GetInputCharacteristic =
      op.GetOutputCharacteristic = [](const OrtCustomOp*, std::size_t index) {
        return index == 2 ? INPUT_OUTPUT_OPTIONAL : INPUT_OUTPUT_REQUIRED;
      };
  op.GetInputMemoryType = [](const OrtCustomOp*, std::size_t) { return OrtMemTypeDefault; };

  op.InferOutputShapeFn = [](const OrtCustomOp* self, OrtShapeInferContext* node) {
    return guarded(*operator_of(self).api, [&] { infer_shape(*operator_of(self).api, node); });
  };
  op.CreateKernelV2 = [](const OrtCustomOp* self, const OrtApi* api, const OrtKernelInfo* info,
                         void** kernel) {
    const Operator& known = operator_of(self);
    return guarded(
        *api, [&] { *kernel = new Kernel{*api, info, known.signature->type, known.settings}; });
  };
  op.KernelComputeV2 = [](void* opaque, OrtKernelContext* run) {
    auto& kernel = *static_cast<Kernel*>(opaque);
    return guarded(kernel.api(), [&] { kernel.compute(run); });
  };
  op.KernelDestroy = [](void* kernel) { delete static_cast<Kernel*>(kernel); };
  return op;
}

Accuracy parse_accuracy(const std::string& text) {
  if (const std::optional<Accuracy> accuracy = adapters::accuracy_in(text)) return *accuracy;
  refuse("gemmsmith.accuracy is '" + text +
         "' but must be full, strict or a tolerance between 0 and 1, such as 1e-3");
}

/// The runtime does not say when it is done with a domain, so one for each set of settings stays to
/// the end of the process.
OrtCustomOpDomain* domain_for(const OrtApi& api, const std::string& device,
                              const std::string& accuracy) {
  struct Domain {
    std::array<Operator, signatures.size()> operators{};
    OrtCustomOpDomain* handle = nullptr;
  };
  static std::mutex mutex;
  static auto& domains = *new std::map<std::tuple<const OrtApi*, std::string, std::string>, Domain>;

  const Settings settings{.device = device, .accuracy = parse_accuracy(accuracy)};
  const std::scoped_lock lock{mutex};
  Domain& domain = domains[{&api, device, accuracy}];
  if (domain.handle != nullptr) return domain.handle;

  OrtCustomOpDomain* handle = nullptr;
  check(api, api.CreateCustomOpDomain("gemmsmith", &handle));
  Owned<OrtCustomOpDomain> owned{handle, api.ReleaseCustomOpDomain};
  for (std::size_t i = 0; i < signatures.size(); ++i) {
    domain.operators[i] = {callbacks(), &api, &signatures[i], settings};
    check(api, api.CustomOpDomain_Add(handle, &domain.operators[i]));
  }
  return domain.handle = owned.release();
}

void register_with(const OrtApi& api, OrtSessionOptions* options) {
  const auto entry = [&](const char* key) {
    return text_of(api, api.GetSessionConfigEntry, options, key);
  };
  const std::string device = entry("gemmsmith.device").value_or("");
  const std::string accuracy = entry("gemmsmith.accuracy").value_or("full");

  // The runtime refuses options that hold a domain twice, and cannot take one out.
  constexpr const char* mark = "gemmsmith.registered";
  const std::string settings = "device '" + device + "' and accuracy " + accuracy;
  if (const std::optional<std::string> earlier = entry(mark)) {
    if (earlier == settings) return;
    refuse("these session options already serve gemmsmith with " + *earlier +
           "; use new ones for " + settings);
  }
  check(api, api.AddCustomOpDomain(options, domain_for(api, device, accuracy)));
  check(api, api.AddSessionConfigEntry(options, mark, settings.c_str()));
}

} // namespace
} // namespace gemmsmith::onnx

extern "C" {

// NOLINTNEXTLINE(readability-identifier-naming)
GEMMSMITH_API OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* base) {
  using namespace gemmsmith::onnx;
  const OrtApi* api = base->GetApi(api_version);
  if (api == nullptr) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "gemmsmith needs ONNX Runtime 1.17 or later");
  }
  return guarded(*api, [&] { register_with(*api, options); });
}

GEMMSMITH_API std::uint64_t gemmsmith_onnxruntime_product_count() {
  return gemmsmith::onnx::product_count();
}

GEMMSMITH_API std::uint64_t gemmsmith_onnxruntime_upload_count() {
  return gemmsmith::onnx::upload_count();
}
}
