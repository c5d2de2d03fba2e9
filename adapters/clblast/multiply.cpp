#include "adapters/clblast/multiply.hpp"

#include "adapters/clblast/contexts.hpp"
#include "adapters/common/settings.hpp"

#include <atomic>
#include <string_view>
#include <type_traits>

namespace gemmsmith::adapters {
namespace {

gemmsmith_view view_of(const Call& call, const Matrices& matrices, std::size_t rows,
                       std::size_t cols) {
  const auto ld = static_cast<std::int64_t>(matrices.ld);
  const bool by_rows = lies_by_rows(matrices, call.layout);
  gemmsmith_view view = gemmsmith_buffer_view(
      call.type, matrices.buffer, matrices.offset, static_cast<std::int64_t>(rows),
      static_cast<std::int64_t>(cols), by_rows ? ld : 1, by_rows ? 1 : ld);
  view.conjugate = matrices.transpose == Transpose::kConjugate ? 1 : 0;
  if (call.routine == Routine::single) return view;

  view.batch_axes = 1;
  view.batch_sizes[0] = static_cast<std::int64_t>(call.count);
  view.batch_strides[0] = static_cast<std::int64_t>(matrices.stride);
  static_assert(std::is_same_v<std::make_signed_t<std::size_t>, std::int64_t>);
  view.batch_offsets = reinterpret_cast<const std::int64_t*>(matrices.offsets);
  return view;
}

gemmsmith_gemm_options options_of(const Call& call) {
  gemmsmith_gemm_options options = gemmsmith_default_gemm_options();
  options.alpha = call.alpha;
  options.beta = call.beta;
  apply_accuracy_setting(options);
  return options;
}

/// Through the C interface, which makes no event unless one is wanted.
StatusCode enqueue(const Context& context, const Call& call) {
  const gemmsmith_view a = view_of(call, call.a, call.m, call.k);
  const gemmsmith_view b = view_of(call, call.b, call.k, call.n);
  const gemmsmith_view c = view_of(call, call.c, call.m, call.n);
  const gemmsmith_gemm_options options = options_of(call);
  gemmsmith_result* made = nullptr;
  const gemmsmith_status status =
      gemmsmith_gemm(context.raw(), &a, &b, &c, &options, call.event != nullptr ? &made : nullptr);
  if (status != GEMMSMITH_OK) throw Error(static_cast<Status>(status), gemmsmith_error_message());
  if (call.event == nullptr) return StatusCode::kSuccess;
  const Result result{made};
  // The product is queued, so from here on nothing may hand it over.
  *call.event = gemmsmith_result_event(made);
  if (*call.event == nullptr) return StatusCode::kUnknownError;
  clRetainEvent(*call.event);
  return StatusCode::kSuccess;
}

/// A second attempt at a product that is partly stored would apply beta twice. Only the message
/// tells of that, and not when it is the host that has failed.
bool has_left_c_alone(const Error& error) {
  if (error.status() == Status::out_of_memory || error.status() == Status::system_error)
    return false;
  const std::string_view message = error.what();
  return message.find("Done:") == std::string_view::npos &&
         message.find("partly stored") == std::string_view::npos;
}

StatusCode code_of(Status status) {
  switch (status) {
    case Status::invalid_argument: return StatusCode::kInvalidValue;
    case Status::unsupported: return StatusCode::kNotImplemented;
    case Status::out_of_memory: return StatusCode::kTempBufferAllocFailure;
    default: return StatusCode::kUnknownError;
  }
}

void warn(const std::string& event, const Error& error) {
  print_warning(event + ": " + error.what());
}

} // namespace

StatusCode multiply(const Call& call, HandOver hand_over) {
  const auto type = static_cast<std::size_t>(call.type);
  std::shared_ptr<QueueContext> context;
  try {
    context = context_for(call.queue);
    if (context->is_left_to_clblast.at(type))
      return hand_over(call).value_or(StatusCode::kUnknownError);
    return enqueue(*context, call);
  } catch (const Error& error) {
    const auto status = !context || has_left_c_alone(error) ? hand_over(call) : std::nullopt;
    if (!status) {
      if (is_logging()) warn("a GEMM failed", error);
      return code_of(error.status());
    }
    if (context && error.status() == Status::device_error && status == StatusCode::kSuccess)
      context->is_left_to_clblast.at(type) = true;
    // Without a context, as after a bad setting, this library does nothing: silence would mislead.
    static std::atomic_flag has_warned;
    if ((!context || is_logging()) && !has_warned.test_and_set())
      warn("a GEMM went to CLBlast, and more may follow", error);
    return *status;
  }
}

} // namespace gemmsmith::adapters
