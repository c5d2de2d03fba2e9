#include "adapters/onnxruntime/shape_inference.hpp"

#include <algorithm>
#include <atomic>
#include <string_view>
#include <vector>

namespace gemmsmith::onnx {
namespace {

/// The names of symbolic sizes. In a Shape, the one with index i stands as first_symbol - i.
using Symbols = std::vector<std::string>;
constexpr std::int64_t first_symbol = unknown_size - 1;

Shape symbolic_input(const OrtApi& api, const OrtShapeInferContext* node, std::size_t index,
                     Symbols& symbols) {
  OrtTensorTypeAndShapeInfo* info = nullptr; // the node's
  check(api, api.ShapeInferContext_GetInputTypeShape(node, index, &info));
  Shape shape = shape_of(api, info);
  std::vector<const char*> names(shape.size(), "");
  check(api, api.GetSymbolicDimensions(info, names.data(), names.size()));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] >= 0) continue;
    const std::string_view name = names[axis];
    const auto position = std::ranges::find(symbols, name) - symbols.begin();
    shape[axis] = name.empty() ? unknown_size : first_symbol - position;
    symbols.emplace_back(name);
  }
  return shape;
}

void set_symbolic_output(const OrtApi& api, const OrtShapeInferContext* node, Shape shape,
                         const Symbols& symbols) {
  // The runtime would take a size without a name for the number -1. Equal names promise equal
  // sizes, so each gets a new one.
  static std::atomic<std::uint64_t> unnamed{0};
  std::vector<std::string> names(shape.size());
  std::vector<const char*> pointers(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == unknown_size) {
      names[axis] = "gemmsmith_unknown_" + std::to_string(unnamed++);
    } else if (shape[axis] < 0) {
      names[axis] = symbols[static_cast<std::size_t>(first_symbol - shape[axis])];
      shape[axis] = unknown_size;
    }
    pointers[axis] = names[axis].c_str();
  }

  OrtTensorTypeAndShapeInfo* info = nullptr;
  check(api, api.CreateTensorTypeAndShapeInfo(&info));
  const Owned<OrtTensorTypeAndShapeInfo> owned{info, api.ReleaseTensorTypeAndShapeInfo};
  // The runtime asks the first type's operator on behalf of all.
  OrtTensorTypeAndShapeInfo* a = nullptr;
  ONNXTensorElementDataType type{};
  check(api, api.ShapeInferContext_GetInputTypeShape(node, 0, &a));
  check(api, api.GetTensorElementType(a, &type));
  check(api, api.SetTensorElementType(info, type));
  check(api, api.SetDimensions(info, shape.data(), shape.size()));
  check(api, api.SetSymbolicDimensions(info, pointers.data(), pointers.size()));
  check(api, api.ShapeInferContext_SetOutputTypeShape(node, 0, info));
}

bool flag(const OrtApi& api, const OrtShapeInferContext* node, const char* name) {
  const OrtOpAttr* found = nullptr;
  std::int64_t value = 0;
  std::size_t bytes = 0;
  return succeeded(api, api.ShapeInferContext_GetAttribute(node, name, &found)) &&
         found != nullptr &&
         succeeded(api, api.ReadOpAttr(found, ORT_OP_ATTR_INT, &value, sizeof value, &bytes)) &&
         value != 0;
}

} // namespace

void infer_shape(const OrtApi& api, const OrtShapeInferContext* node) {
  Symbols symbols;
  const Shape a = symbolic_input(api, node, 0, symbols);
  const Shape b = symbolic_input(api, node, 1, symbols);
  if (a.empty() || b.empty()) return; // an unknown rank looks like this
  const Transposes transposes{.a = flag(api, node, "transA"), .b = flag(api, node, "transB")};
  set_symbolic_output(api, node, result_shape(a, b, transposes), symbols);
}

} // namespace gemmsmith::onnx
