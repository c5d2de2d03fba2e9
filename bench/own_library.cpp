#include "bench/own_library.hpp"

#include "api/arguments.hpp"
#include "api/handles.hpp"
#include "execute/validate.hpp"

#include <cmath>
#include <optional>
#include <utility>

namespace gemmsmith::bench {
namespace {

View view_of(void* buffer, std::size_t offset, Type type, const core::Layout& layout) {
  return View{gemmsmith_buffer_view(static_cast<gemmsmith_type>(type), static_cast<cl_mem>(buffer),
                                    offset, layout.rows, layout.cols, layout.row_stride,
                                    layout.col_stride)};
}

class OwnLibrary final : public Library {
 public:
  OwnLibrary(std::string name, const runtime::Queue& queue, Usage usage)
      : name_(std::move(name)), context_(queue.commands(), {.reproducible = usage.reproducible}),
        usage_(std::move(usage)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] Accuracy accuracy() const override { return usage_.accuracy; }
  [[nodiscard]] tune::Variant variant() const override { return usage_.variant; }

  std::unique_ptr<Contender> load(const Rotation& rotation) override {
    const bool prepares_b = usage_.packs_b || usage_.variant.weights.bits > 0;
    if (prepares_b && rotation.workload->spec().batch > 1) {
      core::fail(Status::unsupported, "a prepared operand is one matrix, not a batch");
    }
    auto contender = std::make_unique<OwnContender>(rotation, context_, usage_);
    if (usage_.plan_source) contender->replay(usage_.plan_source);
    return contender;
  }

 private:
  std::string name_;
  Context context_;
  Usage usage_;
};

} // namespace

OwnContender::OwnContender(const Rotation& rotation, const Context& context, const Usage& usage)
    : OpenclContender(rotation, context.raw()->engine.queue()), context_(context), usage_(usage),
      copies_(rotation.copies), options_{.activation = usage.variant.epilogue.activation,
                                         .accuracy = usage.accuracy,
                                         .algorithm = usage.method.algorithm,
                                         .levels = usage.method.levels} {
  const core::Epilogue& epilogue = usage.variant.epilogue;
  if (usage.variant.weights.bits > 0) {
    weights_ = &rotation.weights->get(context, usage.variant);
  } else if (epilogue != core::Epilogue{}) {
    fused_reference_.emplace(workload(), epilogue);
  }
  if (!epilogue.bias) return;
  const tune::RawBytes bias = workload().bias(epilogue);
  bias_ = runtime::allocate(queue(), std::ssize(bias.bytes()));
  runtime::upload(queue(), bias_, 0, bias.bytes());
  options_.bias = view_of(bias_(), 0, *epilogue.bias, workload().bias_layout(epilogue));
}

std::optional<SelfReport> OwnContender::report() const {
  if (!latest_) return std::nullopt;
  return SelfReport{.precision = latest_->precision(),
                    .algorithm = latest_->algorithm(),
                    .error_estimate = latest_->error_estimate(),
                    .weights_error = weights_ != nullptr
                                         ? std::optional{weights_->copies.front().error()}
                                         : std::nullopt};
}

void OwnContender::replay(const PlanSource& source) {
  execute::Engine& engine = context_.raw()->engine;
  const Replay replay = source(problem(), engine.budget().scratch);
  engine.replay(replay.problem, replay.plan);
}

core::Problem OwnContender::problem() {
  const auto [a, b, c] = places_of(0);
  const Product product = product_of(a, b, c);
  const gemmsmith_gemm_options options = detail::raw_options(options_);
  execute::Stacks stacks;
  const execute::Call call =
      api::read_call(&product.a.raw(), &product.b.raw(), &product.c.raw(), &options, &stacks);
  return execute::problem_of(
      is_batch(stacks) ? execute::envelope_of(execute::series_of(call, stacks, queue()).at(0))
                       : execute::validated(call, queue()));
}

const tune::Reference& OwnContender::reference() const {
  if (weights_ != nullptr) return weights_->reference;
  return fused_reference_ ? *fused_reference_ : OpenclContender::reference();
}

double OwnContender::error_growth() const {
  const auto [algorithm, levels] = usage_.method;
  // A tolerance holds whatever the algorithm.
  if (algorithm != Algorithm::strassen || usage_.accuracy.tolerance()) return 1;
  return std::pow(plan::error_growth_per_level,
                  levels > 0 ? levels : int{GEMMSMITH_MAX_STRASSEN_LEVELS});
}

void OwnContender::enqueue(Place a, Place b, Place c) {
  const Product product = product_of(a, b, c);
  latest_ = gemm(context_, product.a, product.b, product.c, options_);
}

Product OwnContender::product_of(Place a, Place b, Place c) {
  const core::Types& types = workload().spec().types;
  return {.a = view(a, types.operand, workload().a_layout()),
          .b = in_its_form(view(b, types.operand, workload().b_layout())),
          .c = view(c, types.output, workload().c_layout())};
}

View OwnContender::view(Place place, Type type, const core::Layout& layout) const {
  return batch_from(view_of(place.handle, place.offset, type, layout));
}

ConstView OwnContender::in_its_form(const ConstView& b) {
  while (usage_.packs_b && std::ssize(packed_) < copies_) {
    packed_.push_back(pack(context_, b, Side::right, {.accuracy = usage_.accuracy}));
  }
  const auto& prepared = weights_ != nullptr ? weights_->copies : packed_;
  return prepared.empty() ? b : prepared[turn_++ % prepared.size()].view();
}

std::unique_ptr<Library> own_library(std::string name, const runtime::Queue& queue, Usage usage) {
  return std::make_unique<OwnLibrary>(std::move(name), queue, std::move(usage));
}

} // namespace gemmsmith::bench
