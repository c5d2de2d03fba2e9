#include "api/arguments.hpp"

#include "api/boundary.hpp"
#include "api/handles.hpp"

#include <algorithm>
#include <utility>

namespace gemmsmith::api {

namespace {

using core::refuse;
using execute::Role;

Type read_type(const gemmsmith_view& view, std::string_view name) {
  const auto type = static_cast<Type>(view.type);
  if (std::ranges::find(core::all_types, type) == core::all_types.end()) {
    refuse("{}'s type is {}, but must be GEMMSMITH_F32, _F64, _F16, _BF16, _C64 or _C128", name,
           view.type);
  }
  return type;
}

const execute::PreparedOperand* read_prepared(const gemmsmith_view& view, std::string_view name) {
  if (view.prepared == nullptr) return nullptr;
  const execute::PreparedOperand& prepared = view.prepared->prepared;
  if (view.host != nullptr || view.buffer != nullptr) {
    refuse("{} is a prepared operand, so its host pointer and buffer must be null", name);
  }
  if (static_cast<Type>(view.type) != prepared.type) {
    refuse("{} is {}, but was prepared as {}", name, core::name_of(static_cast<Type>(view.type)),
           core::name_of(prepared.type));
  }
  return &prepared;
}

/// Gives its type. Unless there is a `stack` to fill, a batch is refused.
Type read_view(const gemmsmith_view* given, std::string_view name, execute::Operand& operand,
               execute::Stack* stack) {
  const gemmsmith_view view = sized(given, name);
  const Type type = read_type(view, name);
  check_reserved(view.reserved, name);
  if (!std::in_range<core::Index>(view.offset)) {
    refuse("{}'s offset is {}, which overflows: it must be below 2^63", name, view.offset);
  }
  if (view.conjugate != 0 && view.conjugate != 1) {
    refuse("{}'s conjugate is {}, but must be 0 or 1", name, view.conjugate);
  }
  if (view.batch_axes != 0 || view.batch_offsets != nullptr) {
    if (stack == nullptr) refuse("{} is a batch, but must be one matrix here", name);
    if (view.batch_axes < 1 || view.batch_axes > GEMMSMITH_MAX_BATCH_AXES) {
      refuse("{}'s batch_axes is {}, but a batch has from 1 to 4", name, view.batch_axes);
    }
    *stack = {.axes = static_cast<std::size_t>(view.batch_axes),
              .sizes = std::to_array(view.batch_sizes),
              .strides = std::to_array(view.batch_strides),
              .offsets = view.batch_offsets};
  }
  const execute::PreparedOperand* const prepared = read_prepared(view, name);
  const bool conjugate = (view.conjugate == 1) != (prepared != nullptr && prepared->conjugate);
  // Only the output is written, and its memory is not const.
  operand = {.host = static_cast<std::byte*>(const_cast<void*>(view.host)),
             .buffer = prepared != nullptr ? prepared->elements() : view.buffer,
             .layout = {.offset = static_cast<core::Index>(view.offset),
                        .rows = view.rows,
                        .cols = view.cols,
                        .row_stride = view.row_stride,
                        .col_stride = view.col_stride},
             .prepared = prepared,
             .conjugate = conjugate && core::is_complex(type)};
  return type;
}

/// Gives `call`, which has its options, its operands.
void read_operands(const gemmsmith_product& views, execute::Call& call, execute::Stacks* stacks) {
  const auto read = [&](const gemmsmith_view* view, Role role) {
    return read_view(view, name_of(call, role), operand_of(call, role),
                     stacks != nullptr ? &(*stacks)[role] : nullptr);
  };
  const Type output = read(views.c, Role::out);
  if (call.out.prepared != nullptr) refuse("C is a prepared operand, which can only be read");
  const Type operand = read(views.a, Role::a);
  call.types = core::types_for(operand, output);
  if (const Type other = read(views.b, Role::b); other != operand) {
    refuse("A is {} but B is {}; they must be the same", core::name_of(operand),
           core::name_of(other));
  }
  if (views.c_input != nullptr) {
    call.types.addend = read(views.c_input, Role::c);
  } else {
    call.c = call.out;
    if (stacks != nullptr) (*stacks)[Role::c] = (*stacks)[Role::out];
  }
  if (views.bias != nullptr) call.bias_type = read(views.bias, Role::bias);

  for (const auto& [name, imag] :
       {std::pair{"alpha", call.alpha.imag()}, {"beta", call.beta.imag()}}) {
    if (imag != 0 && !core::is_complex(operand)) {
      refuse("{}'s imaginary part is {}, but must be 0 with real matrices", name, imag);
    }
  }
}

template <class Options>
Accuracy read_accuracy(const Options& options) {
  if (options.accuracy == GEMMSMITH_ACCURACY_TOLERANCE) return options.tolerance;
  const auto mode = static_cast<Accuracy::Mode>(options.accuracy);
  if (std::ranges::find(core::all_accuracies, mode) == core::all_accuracies.end()) {
    refuse("accuracy is {}, but must be GEMMSMITH_ACCURACY_FULL, _STRICT or _TOLERANCE",
           options.accuracy);
  }
  if (options.tolerance != 0) {
    refuse("tolerance is {}, but must be 0 unless accuracy is GEMMSMITH_ACCURACY_TOLERANCE",
           options.tolerance);
  }
  return mode;
}

template <class Options>
std::span<const cl_event> read_wait_list(const Options& options) {
  if (options.wait_count == 0) return {};
  if (options.wait_for == nullptr)
    refuse("wait_count is {} but wait_for is null", options.wait_count);
  const std::span events{options.wait_for, options.wait_count};
  if (const auto null = std::ranges::find(events, nullptr); null != events.end()) {
    refuse("wait_for[{}] is null, but must be an event", null - events.begin());
  }
  return events;
}

[[noreturn]] void refuse_stored() {
  refuse("options has a stored handler, which needs a single product with its output on the host");
}

gemmsmith_gemm_options chosen_options(const gemmsmith_gemm_options* options) {
  return options != nullptr ? sized(options, "options") : gemmsmith_default_gemm_options();
}

/// A call that lacks only its operands.
execute::Call read_options(const gemmsmith_gemm_options& options) {
  const auto activation = static_cast<Activation>(options.activation);
  if (std::ranges::find(core::all_activations, activation) == core::all_activations.end()) {
    refuse("activation is {}, but must be GEMMSMITH_ACTIVATION_NONE, _RELU, _GELU, _GELU_TANH, "
           "_SILU, _SIGMOID or _TANH",
           options.activation);
  }
  const auto algorithm = static_cast<Algorithm>(options.algorithm);
  if (std::ranges::find(core::all_algorithms, algorithm) == core::all_algorithms.end()) {
    refuse("algorithm is {}, but must be GEMMSMITH_ALGORITHM_AUTOMATIC, _CLASSICAL, _STRASSEN, "
           "_LOW_RANK or _SPARSE",
           options.algorithm);
  }
  return {.accuracy = read_accuracy(options),
          .method = {.algorithm = algorithm, .levels = options.levels},
          .alpha = {options.alpha.real, options.alpha.imag},
          .beta = {options.beta.real, options.beta.imag},
          .activation = activation,
          .wait_list = read_wait_list(options)};
}

template <class Options>
execute::Preparation read_matrix(const gemmsmith_view* matrix, gemmsmith_side side,
                                 const Options& options) {
  if (side != GEMMSMITH_SIDE_LEFT && side != GEMMSMITH_SIDE_RIGHT) {
    refuse("side is {}, but must be GEMMSMITH_SIDE_LEFT or GEMMSMITH_SIDE_RIGHT", side);
  }
  execute::Preparation request{.side = static_cast<Side>(side),
                               .wait_list = read_wait_list(options)};
  request.type = read_view(matrix, "the matrix", request.matrix, nullptr);
  return request;
}

} // namespace

gemmsmith_context_options read_context_options(const gemmsmith_context_options* given) {
  if (given == nullptr) return gemmsmith_default_context_options();
  const gemmsmith_context_options options = sized(given, "options");
  if (options.queue_count > 0 && options.device != nullptr) {
    refuse("options has both a device and a queue, but the queue already has its device");
  }
  if (options.queue_count > 0 && options.queues == nullptr) {
    refuse("options' queue_count is {}, but queues is null", options.queue_count);
  }
  for (cl_command_queue queue : std::span{options.queues, options.queue_count}) {
    if (queue == nullptr) refuse("a queue is null");
  }
  if (options.reproducible != 0 && options.reproducible != 1) {
    refuse("options' reproducible is {}, but must be 0 or 1", options.reproducible);
  }
  if (options.pick < -1) refuse("options' pick is {}, but must be -1 or more", options.pick);
  if (options.pick >= 0 && options.queue_count > 0) {
    refuse("options' pick is {}, but must be -1 with queues of the caller's", options.pick);
  }
  return options;
}

std::vector<double> read_shares(const gemmsmith_context_options& options,
                                std::span<const runtime::Queue> queues) {
  std::vector<double> shares;
  if (options.share_count == 0) {
    if (options.reproducible == 0) return shares;
    for (const runtime::Queue& queue : queues)
      shares.push_back(core::peak_flops(queue.device.traits, Type::f32));
  } else if (options.share_count != queues.size()) {
    refuse("there are {} shares, but there must be {}: one for each device", options.share_count,
           queues.size());
  } else if (options.shares == nullptr) {
    refuse("options' share_count is {}, but shares is null", options.share_count);
  } else {
    shares.assign(options.shares, options.shares + options.share_count);
  }
  for (const double share : shares) {
    if (!std::isfinite(share) || share < 0)
      refuse("a share is {}, but must be a finite number, zero or more", share);
  }
  const double largest = std::ranges::max(shares);
  if (largest == 0) refuse("every share is 0, but some device must have more");
  // So that their sum cannot overflow.
  for (double& share : shares) share /= largest;
  return shares;
}

execute::ProgressHandler read_progress(const gemmsmith_gemm_options* options) {
  const gemmsmith_gemm_options chosen = chosen_options(options);
  return {.tell = chosen.progress, .user = chosen.progress_user};
}

execute::Call read_call(const gemmsmith_view* a, const gemmsmith_view* b, const gemmsmith_view* c,
                        const gemmsmith_gemm_options* options, execute::Stacks* stacks) {
  const gemmsmith_gemm_options chosen = chosen_options(options);
  execute::Call call = read_options(chosen);
  gemmsmith_product views = gemmsmith_product_of(a, b, c);
  views.c_input = chosen.c_input;
  views.bias = chosen.bias;
  read_operands(views, call, stacks);
  if (chosen.stored != nullptr) {
    if (call.out.buffer != nullptr || (stacks != nullptr && is_batch(*stacks))) refuse_stored();
    call.stored = {.tell = chosen.stored, .user = chosen.stored_user};
  }
  return call;
}

execute::Group read_group(const gemmsmith_product* products, std::size_t count,
                          const gemmsmith_gemm_options* options) {
  const gemmsmith_gemm_options chosen = chosen_options(options);
  if (chosen.c_input != nullptr || chosen.bias != nullptr) {
    refuse("options has a {}, but in a group that belongs to each product",
           chosen.bias != nullptr ? "bias" : "c_input");
  }
  if (chosen.stored != nullptr) refuse_stored();
  if (std::cmp_greater(count, execute::most_listed_products)) {
    refuse("count is {}, but a group can have at most 2^22 products", count);
  }
  execute::Group group{
      .common = read_options(chosen), .count = static_cast<core::Index>(count), .product = {}};
  if (count == 0) return group;

  // The array's elements have the size that the caller was compiled with.
  sized(products, "products");
  group.product = [products, common = group.common](core::Index index) {
    const auto* const product = reinterpret_cast<const gemmsmith_product*>(
        reinterpret_cast<const std::byte*>(products) +
        static_cast<std::size_t>(index) * products->struct_size);
    execute::Call call = common;
    read_operands(sized(product, "the product"), call, nullptr);
    return call;
  };
  return group;
}

execute::Preparation read_preparation(const gemmsmith_view* matrix, gemmsmith_side side,
                                      const gemmsmith_pack_options* options) {
  const gemmsmith_pack_options chosen =
      options != nullptr ? sized(options, "options") : gemmsmith_default_pack_options();
  check_reserved(chosen.reserved, "options");
  execute::Preparation request = read_matrix(matrix, side, chosen);
  request.accuracy = read_accuracy(chosen);
  return request;
}

std::pair<execute::Preparation, core::Compression>
read_compression(const gemmsmith_view* matrix, gemmsmith_side side,
                 const gemmsmith_compress_options* options) {
  const gemmsmith_compress_options chosen =
      options != nullptr ? sized(options, "options") : gemmsmith_default_compress_options();
  return {read_matrix(matrix, side, chosen), {.bits = chosen.bits, .block = chosen.block}};
}

std::pair<execute::Preparation, core::Index>
read_factoring(const gemmsmith_view* matrix, const gemmsmith_factor_options* options) {
  const gemmsmith_factor_options chosen =
      options != nullptr ? sized(options, "options") : gemmsmith_default_factor_options();
  execute::Preparation request = read_matrix(matrix, GEMMSMITH_SIDE_LEFT, chosen);
  request.accuracy = chosen.tolerance;
  return {request, chosen.max_rank};
}

} // namespace gemmsmith::api
