#include "bench/from_host.hpp"

#include <utility>

namespace gemmsmith::bench {
namespace {

class StreamingContender final : public Contender {
 public:
  StreamingContender(const Rotation& rotation, const Context& context, Accuracy accuracy)
      : Contender(rotation, nullptr), context_(context), accuracy_(accuracy) {
    context.trim(); // so that the peak is this workload's
  }

  [[nodiscard]] std::string plan() const override { return latest_ ? latest_->plan() : ""; }

  [[nodiscard]] std::optional<SelfReport> report() const override {
    if (!latest_) return std::nullopt;
    SelfReport made{.precision = latest_->precision(),
                    .algorithm = latest_->algorithm(),
                    .error_estimate = latest_->error_estimate()};
    for (std::size_t device = 0; device < context_.device_count(); ++device) {
      made.devices.push_back(
          {.name = context_.device_name(device),
           .share = latest_->share(device),
           .peak_bytes = static_cast<Index>(context_.memory_use(device).peak_bytes)});
    }
    return made;
  }

 protected:
  void enqueue(Place a, Place b, Place c) override {
    const core::Types& types = workload().spec().types;
    latest_ = gemm(context_, view(a, types.operand, workload().a_layout()),
                   view(b, types.operand, workload().b_layout()),
                   view(c, types.output, workload().c_layout()), {.accuracy = accuracy_});
  }

  void finish() override {} // a call on host operands returns finished

 private:
  [[nodiscard]] View view(Place place, Type type, const core::Layout& layout) const {
    return batch_from(
        View{gemmsmith_host_view(static_cast<gemmsmith_type>(type), place.handle, layout.rows,
                                 layout.cols, layout.row_stride, layout.col_stride)});
  }

  const Context& context_;
  Accuracy accuracy_;
  std::optional<Result> latest_;
};

class StreamingLibrary final : public Library {
 public:
  StreamingLibrary(std::string name, Context context, Accuracy accuracy)
      : name_(std::move(name)), context_(std::move(context)), accuracy_(accuracy) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] Accuracy accuracy() const override { return accuracy_; }
  [[nodiscard]] bool is_from_host() const override { return true; }

  std::unique_ptr<Contender> load(const Rotation& rotation) override {
    return std::make_unique<StreamingContender>(rotation, context_, accuracy_);
  }

 private:
  std::string name_;
  Context context_;
  Accuracy accuracy_;
};

class FromHost final : public Library {
 public:
  FromHost(std::string name, std::unique_ptr<Library> library)
      : name_(std::move(name)), library_(std::move(library)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] Accuracy accuracy() const override { return library_->accuracy(); }
  [[nodiscard]] tune::Variant variant() const override { return library_->variant(); }
  [[nodiscard]] bool is_from_host() const override { return true; }

  std::unique_ptr<Contender> load(const Rotation& rotation) override {
    return library_->load(rotation);
  }

 private:
  std::string name_;
  std::unique_ptr<Library> library_;
};

} // namespace

std::unique_ptr<Library> streaming_library(std::string name, Context context, Accuracy accuracy) {
  return std::make_unique<StreamingLibrary>(std::move(name), std::move(context), accuracy);
}

std::unique_ptr<Library> from_host(std::string name, std::unique_ptr<Library> library) {
  return std::make_unique<FromHost>(std::move(name), std::move(library));
}

} // namespace gemmsmith::bench
