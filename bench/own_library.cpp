#include "bench/own_library.hpp"

#include "api/handles.hpp"
#include "bench/opencl_contender.hpp"
#include "gemmsmith/gemmsmith.hpp"

#include <optional>
#include <utility>

namespace gemmsmith::bench {
namespace {

bool prepares_b(const Usage& usage) { return usage.packs_b || usage.variant.weights.bits > 0; }

View view_of(void* buffer, std::size_t offset, Type type, const core::Layout& layout) {
  return View{gemmsmith_buffer_view(static_cast<gemmsmith_type>(type), static_cast<cl_mem>(buffer),
                                    offset, layout.rows, layout.cols, layout.row_stride,
                                    layout.col_stride)};
}

class OwnContender final : public OpenclContender {
 public:
  OwnContender(const Rotation& rotation, const Context& context, const Usage& usage)
      : OpenclContender(rotation, context.raw()->engine.queue()), context_(context), usage_(usage),
        options_{.activation = usage.variant.epilogue.activation, .accuracy = usage.accuracy} {
    const core::Epilogue& epilogue = usage.variant.epilogue;
    if (!epilogue.bias) return;
    const tune::RawBytes bias = workload().bias(epilogue);
    bias_ = runtime::allocate(queue(), std::ssize(bias.bytes()));
    runtime::upload(queue(), bias_, 0, bias.bytes());
    options_.bias = view_of(bias_(), 0, *epilogue.bias, workload().bias_layout(epilogue));
  }

  [[nodiscard]] std::string plan() const override { return latest_ ? latest_->plan() : ""; }

  [[nodiscard]] std::optional<SelfReport> report() const override {
    if (!latest_) return std::nullopt;
    return SelfReport{.precision = latest_->precision(),
                      .error_estimate = latest_->error_estimate(),
                      .weights_error =
                          compresses() ? std::optional{prepared_.front().error()} : std::nullopt};
  }

  /// The problem that the library makes of these calls, before any shortcut. It takes one to see.
  core::Problem observed_problem() {
    options_.accuracy = usage_.accuracy.mode();
    run(1);
    options_.accuracy = usage_.accuracy;
    return latest_plan_->problem;
  }

 protected:
  [[nodiscard]] std::optional<tune::Reference> own_reference() const override {
    const auto& [epilogue, weights] = usage_.variant;
    if (usage_.variant == tune::Variant{}) return std::nullopt;
    if (!compresses()) return tune::Reference(workload(), epilogue);
    // The error of compression could hide a wrong element, so B counts as what the operand holds.
    const execute::PreparedOperand& held = prepared_.front().raw()->prepared;
    tune::RawBytes buffer(runtime::query<CL_MEM_SIZE>(held.elements));
    runtime::download(queue(), held.elements, 0, buffer.bytes());
    return tune::Reference(
        workload(), epilogue,
        tune::decompressed(buffer.bytes(), held.integers_start, held.layout, weights));
  }

  void enqueue(Place a, Place b, Place c) override {
    const core::Types& types = workload().spec().types;
    ConstView right = view(b, types.operand, workload().b_layout());
    if (prepares_b(usage_)) {
      if (prepared_.empty()) prepare_copies(right);
      right = prepared_[turn_++ % prepared_.size()].view();
    }
    const View left = view(a, types.operand, workload().a_layout());
    const View out = view(c, types.output, workload().c_layout());
    // The C call, since its handle leads to the plan.
    const gemmsmith_gemm_options options = detail::raw_options(options_);
    gemmsmith_result* result = nullptr;
    detail::check(
        gemmsmith_gemm(context_.raw(), &left.raw(), &right.raw(), &out.raw(), &options, &result));
    latest_.emplace(result);
    latest_plan_ = result->completion.plan.get();
  }

 private:
  [[nodiscard]] bool compresses() const { return usage_.variant.weights.bits > 0; }

  [[nodiscard]] View view(Place place, Type type, const core::Layout& layout) const {
    const View first = view_of(place.handle, place.offset, type, layout);
    const Index batch = workload().spec().batch;
    return batch > 1 ? first.batched(batch, layout.rows * layout.cols) : first;
  }

  /// A compressed B is smaller, so it may take more copies than the other operands.
  void prepare_copies(const ConstView& b) {
    const auto [bits, block] = usage_.variant.weights;
    const auto others = static_cast<Index>(workload().a().size() + workload().c_bytes());
    do {
      prepared_.push_back(compresses()
                              ? compress(context_, b, Side::right, {.bits = bits, .block = block})
                              : pack(context_, b, Side::right, {.accuracy = usage_.accuracy}));
    } while (std::ssize(prepared_) <
             copies_for(others + static_cast<Index>(prepared_.front().bytes())));
  }

  const Context& context_;
  const Usage& usage_;
  GemmOptions options_;
  cl::Buffer bias_;
  std::vector<PreparedOperand> prepared_;
  std::size_t turn_ = 0;
  std::optional<Result> latest_;
  const execute::PreparedPlan* latest_plan_ = nullptr; ///< which `latest_` owns
};

class OwnLibrary final : public Library {
 public:
  OwnLibrary(std::string name, const runtime::Queue& queue, Usage usage)
      : name_(std::move(name)), context_(queue.commands()), usage_(std::move(usage)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] Accuracy accuracy() const override { return usage_.accuracy; }
  [[nodiscard]] tune::Variant variant() const override { return usage_.variant; }

  std::unique_ptr<Contender> load(const Rotation& rotation) override {
    if (prepares_b(usage_) && rotation.workload->spec().batch > 1) {
      core::fail(Status::unsupported, "a prepared operand is one matrix, not a batch");
    }
    auto contender = std::make_unique<OwnContender>(rotation, context_, usage_);
    if (usage_.plan_source) {
      execute::Engine& engine = context_.raw()->engine;
      const Replay replay =
          usage_.plan_source(contender->observed_problem(), engine.budget().scratch);
      engine.replay(replay.problem, replay.plan);
    }
    return contender;
  }

 private:
  std::string name_;
  Context context_;
  Usage usage_;
};

} // namespace

std::unique_ptr<Library> own_library(std::string name, const runtime::Queue& queue, Usage usage) {
  return std::make_unique<OwnLibrary>(std::move(name), queue, std::move(usage));
}

} // namespace gemmsmith::bench
