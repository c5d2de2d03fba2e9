// The functions of gemmsmith.h.
#include "gemmsmith/gemmsmith.h"

#include "api/arguments.hpp"
#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "core/log.hpp"
#include "execute/compression.hpp"
#include "execute/factoring.hpp"
#include "runtime/fork.hpp"
#include "store/store.hpp"

#include <algorithm>
#include <limits>

namespace {

using namespace gemmsmith;
using api::guarded;

template <class Handle>
void require_usable(const Handle* handle, std::string_view name) {
  if (handle == nullptr) core::refuse("{} is null", name);
  runtime::require_unforked();
}

/// A forked process leaves its copy alone, since even a release calls the driver.
template <class Handle>
void destroy(Handle* handle) {
  if (!runtime::is_forked()) delete handle;
}

template <class Multiply>
gemmsmith_status with_result(gemmsmith_context* context, gemmsmith_result** result,
                             const Multiply& multiply) {
  return guarded([&] {
    if (result != nullptr) *result = nullptr;
    require_usable(context, "context");
    // Made first, so that nothing can fail once the work is queued.
    auto made = result != nullptr ? std::make_unique<gemmsmith_result>() : nullptr;
    auto completion = multiply(context->team);
    if (made) {
      *made = {.completion = std::move(completion), .queue = context->queue};
      *result = made.release();
    }
  });
}

template <class Prepare>
gemmsmith_status with_operand(gemmsmith_context* context, gemmsmith_operand** operand,
                              const Prepare& prepare) {
  return guarded([&] {
    if (operand == nullptr) core::refuse("operand is null, but must point to where to store one");
    *operand = nullptr;
    require_usable(context, "context");
    *operand = new gemmsmith_operand{prepare(context->team)};
  });
}

execute::Engine& engine_of(const gemmsmith_context* context, std::size_t device) {
  require_usable(context, "context");
  if (device >= context->team.size()) {
    core::refuse("device is {}, but must be below {}, the context's count", device,
                 context->team.size());
  }
  return context->team.engine(device);
}

std::vector<runtime::Queue> queues_for(const gemmsmith_context_options& options) {
  std::vector<runtime::Queue> queues;
  for (cl_command_queue queue : std::span{options.queues, options.queue_count})
    queues.push_back(runtime::adopt_queue(queue));
  if (!queues.empty()) return queues;
  const char* const spec = options.device != nullptr ? options.device : "";
  for (const std::size_t index :
       options.pick < 0
           ? runtime::find_devices(spec)
           : std::vector{runtime::pick_device(spec, static_cast<std::size_t>(options.pick))}) {
    queues.push_back(runtime::open_queue(runtime::all_devices().at(index)));
  }
  return queues;
}

} // namespace

const char* gemmsmith_version() { return GEMMSMITH_VERSION; }

gemmsmith_status gemmsmith_error_status() { return api::error_status; }

const char* gemmsmith_error_message() { return api::error_message.data(); }

void gemmsmith_set_log_handler(gemmsmith_log_handler handler, void* user) {
  core::set_log_handler(handler, user);
}

gemmsmith_status gemmsmith_context_create(const gemmsmith_context_options* options,
                                          gemmsmith_context** context) {
  return guarded([&] {
    if (context == nullptr) core::refuse("context is null, but must point to where to store one");
    *context = nullptr;
    runtime::require_unforked();
    runtime::watch_for_forks();
    const gemmsmith_context_options chosen = api::read_context_options(options);
    const std::vector<runtime::Queue> queues = queues_for(chosen);
    const auto limit = static_cast<core::Index>(
        std::min<std::uint64_t>(chosen.memory_limit, std::numeric_limits<core::Index>::max()));
    const auto folder = chosen.reproducible == 1 ? std::filesystem::path{} : store::data_folder();
    const execute::Team::Options for_team{
        .memory_limit = limit, .data_folder = folder, .shares = api::read_shares(chosen, queues)};
    *context = new gemmsmith_context{
        .team = {queues, for_team},
        .queue = std::make_shared<const cl::CommandQueue>(queues.front().commands)};
  });
}

void gemmsmith_context_destroy(gemmsmith_context* context) { destroy(context); }

size_t gemmsmith_context_device_count(const gemmsmith_context* context) {
  return context != nullptr ? context->team.size() : 0;
}

const char* gemmsmith_context_device_name(const gemmsmith_context* context, size_t device) {
  if (device >= gemmsmith_context_device_count(context)) return "";
  return context->team.engine(device).device().name.c_str();
}

cl_command_queue gemmsmith_context_queue(const gemmsmith_context* context, size_t device) {
  cl_command_queue queue = nullptr;
  guarded([&] { queue = engine_of(context, device).queue().commands(); });
  return queue;
}

gemmsmith_status gemmsmith_context_memory_use(const gemmsmith_context* context, size_t device,
                                              gemmsmith_memory_use* use) {
  return guarded([&] {
    const auto [bytes, peak_bytes, pinned_bytes, allocations] =
        engine_of(context, device).pool().use();
    const gemmsmith_memory_use filled{.struct_size = api::sized(use, "use").struct_size,
                                      .bytes = static_cast<uint64_t>(bytes),
                                      .peak_bytes = static_cast<uint64_t>(peak_bytes),
                                      .pinned_bytes = static_cast<uint64_t>(pinned_bytes),
                                      .allocations = static_cast<uint64_t>(allocations)};
    std::memcpy(use, &filled, std::min(filled.struct_size, sizeof filled));
  });
}

double gemmsmith_context_compile_seconds(const gemmsmith_context* context) {
  double seconds = 0;
  for (std::size_t device = 0; device < gemmsmith_context_device_count(context); ++device)
    seconds += context->team.engine(device).seconds_preparing();
  return seconds;
}

gemmsmith_status gemmsmith_context_trim(gemmsmith_context* context) {
  return guarded([&] {
    require_usable(context, "context");
    for (std::size_t device = 0; device < context->team.size(); ++device)
      context->team.engine(device).trim();
  });
}

gemmsmith_status gemmsmith_gemm(gemmsmith_context* context, const gemmsmith_view* a,
                                const gemmsmith_view* b, const gemmsmith_view* c,
                                const gemmsmith_gemm_options* options, gemmsmith_result** result) {
  return with_result(context, result, [&](execute::Team& team) {
    execute::Stacks stacks;
    const execute::Call call = api::read_call(a, b, c, options, &stacks);
    const execute::ProgressHandler progress = api::read_progress(options);
    return is_batch(stacks) ? team.multiply(call, stacks, progress)
                            : team.multiply(call, result != nullptr, progress);
  });
}

gemmsmith_status gemmsmith_gemm_grouped(gemmsmith_context* context,
                                        const gemmsmith_product* products, size_t count,
                                        const gemmsmith_gemm_options* options,
                                        gemmsmith_result** result) {
  return with_result(context, result, [&](execute::Team& team) {
    return team.multiply(api::read_group(products, count, options), api::read_progress(options));
  });
}

gemmsmith_status gemmsmith_pack(gemmsmith_context* context, const gemmsmith_view* matrix,
                                gemmsmith_side side, const gemmsmith_pack_options* options,
                                gemmsmith_operand** operand) {
  return with_operand(context, operand, [&](execute::Team& team) {
    return execute::prepare_operand(team, api::read_preparation(matrix, side, options));
  });
}

gemmsmith_status gemmsmith_compress(gemmsmith_context* context, const gemmsmith_view* matrix,
                                    gemmsmith_side side, const gemmsmith_compress_options* options,
                                    gemmsmith_operand** operand) {
  return with_operand(context, operand, [&](execute::Team& team) {
    const auto [request, compression] = api::read_compression(matrix, side, options);
    return execute::compress_operand(team, request, compression);
  });
}

gemmsmith_status gemmsmith_factor(gemmsmith_context* context, const gemmsmith_view* matrix,
                                  const gemmsmith_factor_options* options,
                                  gemmsmith_operand** operand) {
  return with_operand(context, operand, [&](execute::Team& team) {
    const auto [request, max_rank] = api::read_factoring(matrix, options);
    return execute::factor_operand(team, request, max_rank);
  });
}

int64_t gemmsmith_operand_rank(const gemmsmith_operand* operand) {
  if (operand == nullptr) return -1;
  const auto& factors = operand->prepared.factors;
  return factors ? factors->left.cols : -1;
}

double gemmsmith_operand_error(const gemmsmith_operand* operand) {
  return operand != nullptr ? operand->prepared.error : -1;
}

uint64_t gemmsmith_operand_bytes(const gemmsmith_operand* operand) {
  return operand != nullptr ? static_cast<uint64_t>(operand->prepared.bytes) : 0;
}

void gemmsmith_operand_destroy(gemmsmith_operand* operand) { destroy(operand); }

void gemmsmith_operand_describe(const gemmsmith_operand* operand, gemmsmith_view* view) {
  // A call then refuses the view for its type. Only fields that every version has are written.
  if (operand == nullptr || view == nullptr) return;
  const core::Layout& layout = operand->prepared.layout;
  view->prepared = operand;
  view->type = static_cast<gemmsmith_type>(operand->prepared.type);
  view->rows = layout.rows;
  view->cols = layout.cols;
  view->row_stride = layout.row_stride;
  view->col_stride = layout.col_stride;
}

gemmsmith_status gemmsmith_result_wait(const gemmsmith_result* result) {
  return guarded([&] {
    require_usable(result, "result");
    runtime::wait_for(result->completion.event);
  });
}

cl_event gemmsmith_result_event(const gemmsmith_result* result) {
  cl_event event = nullptr;
  guarded([&] {
    require_usable(result, "result");
    // Another queue that waits for the event may otherwise wait for ever.
    runtime::check(result->queue->flush(), "flushing the queue");
    event = result->completion.event();
  });
  return event;
}

const char* gemmsmith_result_plan(const gemmsmith_result* result) {
  if (result == nullptr) return "";
  const std::string& summary = summary_of(result->completion);
  return summary.empty() ? "nothing to do" : summary.c_str();
}

gemmsmith_precision gemmsmith_result_precision(const gemmsmith_result* result) {
  return result != nullptr ? static_cast<gemmsmith_precision>(result->completion.precision) : 0;
}

gemmsmith_algorithm gemmsmith_result_algorithm(const gemmsmith_result* result) {
  return result != nullptr ? static_cast<gemmsmith_algorithm>(result->completion.algorithm) : 0;
}

double gemmsmith_result_error_estimate(const gemmsmith_result* result) {
  return result != nullptr ? result->completion.error_estimate.value_or(-1) : -1;
}

double gemmsmith_result_share(const gemmsmith_result* result, size_t device) {
  if (result == nullptr) return 0;
  const std::vector<double>& shares = result->completion.shares;
  if (shares.empty()) return device == 0 ? 1 : 0;
  return device < shares.size() ? shares[device] : 0;
}

void gemmsmith_result_destroy(gemmsmith_result* result) { destroy(result); }
