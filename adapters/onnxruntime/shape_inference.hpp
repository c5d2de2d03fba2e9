#pragma once

#include "adapters/onnxruntime/runtime.hpp"

namespace gemmsmith::onnx {

/// Tells the runtime the result's type and shape, with the names of symbolic sizes. Its fusions of
/// the nodes that follow depend on those.
void infer_shape(const OrtApi& api, const OrtShapeInferContext* node);

} // namespace gemmsmith::onnx
