#include "adapters/onnxruntime/residence.hpp"

#include <atomic>
#include <functional>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

namespace gemmsmith::onnx {

struct Upload {
  const void* source;
  Shape shape;
  /// Empty if there was no room.
  std::optional<PreparedOperand> operand;
};

namespace {

std::atomic<std::uint64_t> uploads{0};

/// Finds the value with a key for as long as someone holds it.
template <class Key, class Value>
class Shared {
 public:
  template <class Make>
  std::shared_ptr<Value> find_or(const Key& key, const Make& make) {
    const std::scoped_lock lock{mutex_};
    std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<Value> value = values_[key].lock();
    if (!value) values_[key] = value = std::make_shared<Value>(make());
    return value;
  }

 private:
  std::mutex mutex_;
  std::map<Key, std::weak_ptr<Value>> values_;
};

std::size_t hash_of_elements(const gemmsmith_view& dense) {
  std::size_t element_bytes = 2;
  if (dense.type == GEMMSMITH_F32) element_bytes = 4;
  if (dense.type == GEMMSMITH_F64) element_bytes = 8;
  const auto count = static_cast<std::size_t>(dense.rows * dense.cols);
  return std::hash<std::string_view>{}(
      {static_cast<const char*>(dense.host), count * element_bytes});
}

std::optional<PreparedOperand> pack_if_room(const Context& context, const ConstView& matrix,
                                            Side side, Accuracy accuracy) {
  try {
    PreparedOperand operand = pack(context, matrix, side, {.accuracy = accuracy});
    ++uploads;
    return operand;
  } catch (const Error& error) {
    if (error.status() != Status::out_of_memory) throw;
    return std::nullopt;
  }
}

} // namespace

std::shared_ptr<const Context> shared_context(const std::string& device) {
  static Shared<std::string, Context> contexts;
  return contexts.find_or(device, [&] { return Context{device}; });
}

std::uint64_t upload_count() { return uploads; }

Weight::Weight(std::shared_ptr<const Context> context, Side side, bool transposed,
               Accuracy accuracy)
    : context_(std::move(context)), side_(side), transposed_(transposed), accuracy_(accuracy) {}

Tensor Weight::resident(Tensor tensor) {
  const gemmsmith_view host = tensor.rows.raw();
  if (host.rows == 0 || host.cols == 0) return tensor;

  // A vector is stored as a row, but is a column on the right.
  const bool turned = tensor.shape.size() == 1 ? side_ == Side::right : transposed_;
  const auto oriented = [turned](const ConstView& view) {
    return turned ? view.transposed() : view;
  };

  const std::scoped_lock lock{mutex_};
  if (!upload_) {
    // Nodes with one initializer see one address. A session that is closing may free that before
    // its nodes, for another's use, so the elements count too.
    const std::tuple key{context_.get(),         host.host, host.type, tensor.shape,
                         hash_of_elements(host), side_,     turned,    accuracy_.mode(),
                         accuracy_.tolerance()};
    static Shared<std::remove_const_t<decltype(key)>, Upload> all;
    upload_ = all.find_or(key, [&] {
      return Upload{.source = host.host,
                    .shape = tensor.shape,
                    .operand = pack_if_room(*context_, oriented(tensor.rows), side_, accuracy_)};
    });
  }
  const std::optional<PreparedOperand>& operand = upload_->operand;
  if (operand && upload_->source == host.host && upload_->shape == tensor.shape) {
    tensor.rows = oriented(operand->view());
  }
  return tensor;
}

} // namespace gemmsmith::onnx
