// ONNX Runtime's C interface: who owns what it returns, and errors in both directions.
#pragma once

#include "adapters/onnxruntime/product.hpp"

#include <onnxruntime_c_api.h>

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

namespace gemmsmith::onnx {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

inline bool succeeded(const OrtApi& api, OrtStatus* status) {
  return Owned<OrtStatus>{status, api.ReleaseStatus} == nullptr;
}

inline void check(const OrtApi& api, OrtStatus* status) {
  const Owned<OrtStatus> owned{status, api.ReleaseStatus};
  if (owned) throw std::runtime_error(api.GetErrorMessage(status));
}

template <class Body>
OrtStatus* guarded(const OrtApi& api, const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Error& error) {
    const bool invalid = error.status() == Status::invalid_argument;
    return api.CreateStatus(invalid ? ORT_INVALID_ARGUMENT : ORT_FAIL, error.what());
  } catch (const std::exception& error) {
    return api.CreateStatus(ORT_FAIL, error.what());
  }
}

/// `get` is one of the runtime's functions that give a string's size if they have no buffer.
template <class Get, class Source>
std::optional<std::string> text_of(const OrtApi& api, Get get, Source* source, const char* name) {
  std::size_t size = 0;
  if (!succeeded(api, get(source, name, nullptr, &size))) return std::nullopt;
  std::string text(size, '\0');
  check(api, get(source, name, text.data(), &size));
  text.pop_back();
  return text;
}

inline Shape shape_of(const OrtApi& api, const OrtTensorTypeAndShapeInfo* info) {
  std::size_t rank = 0;
  check(api, api.GetDimensionsCount(info, &rank));
  Shape shape(rank);
  check(api, api.GetDimensions(info, shape.data(), rank));
  return shape;
}

} // namespace gemmsmith::onnx
