// gemmsmith's C++20 interface: a thin inline layer over gemmsmith.h, which states the contracts.
// Failures throw gemmsmith::Error.
#pragma once

#include "gemmsmith/gemmsmith.h"
#include "gemmsmith/types.hpp"
#include "gemmsmith/view.hpp"

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith::inline GEMMSMITH_ABI {

namespace detail {

inline void check(gemmsmith_status status) {
  if (status != GEMMSMITH_OK) throw Error(static_cast<Status>(status), gemmsmith_error_message());
}

/// Of the functions that fail by giving null.
template <class Handle>
Handle* checked(Handle* handle) {
  if (handle == nullptr) check(gemmsmith_error_status());
  return handle;
}

struct Destroy {
  void operator()(gemmsmith_context* context) const { gemmsmith_context_destroy(context); }
  void operator()(gemmsmith_result* result) const { gemmsmith_result_destroy(result); }
  void operator()(gemmsmith_operand* operand) const { gemmsmith_operand_destroy(operand); }
};

inline const gemmsmith_view* raw_or_null(const std::optional<ConstView>& view) {
  return view ? &view->raw() : nullptr;
}

template <class Raw>
void set_wait_list(Raw& raw, std::span<_cl_event* const> events) {
  raw.wait_for = events.data();
  raw.wait_count = events.size();
}

template <class Raw, class Options>
void set_common_options(Raw& raw, const Options& options) {
  const std::optional<double> tolerance = options.accuracy.tolerance();
  raw.accuracy =
      tolerance ? gemmsmith_accuracy{GEMMSMITH_ACCURACY_TOLERANCE} : options.accuracy.mode();
  raw.tolerance = tolerance.value_or(0);
  set_wait_list(raw, options.wait_for);
}

} // namespace detail

inline std::string_view version() { return gemmsmith_version(); }

struct ContextOptions {
  /// The most memory to allocate on each device, in bytes. Zero: GEMMSMITH_MEMORY_LIMIT, else all.
  std::uint64_t memory_limit = 0;
  /// Ignore what was tuned and trained on this machine, so that results keep their bits.
  bool reproducible = false;
  /// A fixed split: each device's part of every call is proportional to its number here.
  std::vector<double> shares{};
  /// Zero or more: only the device with this number among those named, counting round again.
  int pick = -1;
};

/// What a context's pool has allocated for one device.
struct MemoryUse {
  std::uint64_t bytes = 0;        ///< on the device now, in use or kept for later calls
  std::uint64_t peak_bytes = 0;   ///< the most that was there at once, since the last trim
  std::uint64_t pinned_bytes = 0; ///< on the host now, for transfers
  std::uint64_t allocations = 0;  ///< of either kind, since the context was made
};

/// One or more devices, with a queue for each. Several share each call whose operands are all on
/// the host; any other call runs on the first. Threads may share a context.
class Context {
 public:
  /// On the device that GEMMSMITH_DEVICE names, else the best one.
  Context() : Context(nullptr, {}, {}) {}

  /// On an index, "gpu", "cpu", "gpu:1", part of a name, a list of those with commas, or "all". An
  /// empty string chooses as above.
  explicit Context(const std::string& device, const ContextOptions& options = {})
      : Context(device.c_str(), {}, options) {}

  /// Over a cl_command_queue of the caller's.
  explicit Context(_cl_command_queue* queue, const ContextOptions& options = {})
      : Context(nullptr, {&queue, 1}, options) {}

  /// Over several, which may belong to different platforms.
  explicit Context(std::span<_cl_command_queue* const> queues, const ContextOptions& options = {})
      : Context(nullptr, require(queues), options) {}

  [[nodiscard]] _cl_command_queue* queue(std::size_t device = 0) const {
    return detail::checked(gemmsmith_context_queue(raw(), device));
  }
  [[nodiscard]] std::size_t device_count() const { return gemmsmith_context_device_count(raw()); }
  [[nodiscard]] std::string device_name(std::size_t device = 0) const {
    return gemmsmith_context_device_name(raw(), device);
  }

  [[nodiscard]] MemoryUse memory_use(std::size_t device = 0) const {
    gemmsmith_memory_use use = gemmsmith_empty_memory_use();
    detail::check(gemmsmith_context_memory_use(raw(), device, &use));
    return {.bytes = use.bytes,
            .peak_bytes = use.peak_bytes,
            .pinned_bytes = use.pinned_bytes,
            .allocations = use.allocations};
  }

  /// The time that its calls have spent compiling, loading and probing kernels.
  [[nodiscard]] double compile_seconds() const { return gemmsmith_context_compile_seconds(raw()); }

  /// Frees the memory that is kept for later calls.
  void trim() const { detail::check(gemmsmith_context_trim(raw())); }

  [[nodiscard]] gemmsmith_context* raw() const { return handle_.get(); }

 private:
  using Queues = std::span<_cl_command_queue* const>;

  Context(const char* device, Queues queues, const ContextOptions& options) {
    gemmsmith_context_options raw_options = gemmsmith_default_context_options();
    raw_options.device = device;
    raw_options.queues = queues.data();
    raw_options.queue_count = queues.size();
    raw_options.shares = options.shares.data();
    raw_options.share_count = options.shares.size();
    raw_options.memory_limit = options.memory_limit;
    raw_options.reproducible = options.reproducible ? 1 : 0;
    raw_options.pick = options.pick;
    gemmsmith_context* created = nullptr;
    detail::check(gemmsmith_context_create(&raw_options, &created));
    handle_.reset(created);
  }

  static Queues require(Queues queues) {
    if (queues.empty()) throw Error(Status::invalid_argument, "the list of queues is empty");
    return queues;
  }

  std::unique_ptr<gemmsmith_context, detail::Destroy> handle_;
};

/// What became of one call. Dropping it neither waits nor cancels.
class Result {
 public:
  /// Takes ownership.
  explicit Result(gemmsmith_result* raw) : handle_(raw) {}

  void wait() const { detail::check(gemmsmith_result_wait(handle_.get())); }

  /// A cl_event that covers all of the call's work, valid while this object lives.
  [[nodiscard]] _cl_event* event() const {
    return detail::checked(gemmsmith_result_event(handle_.get()));
  }

  /// A line for people that names the kernels used.
  [[nodiscard]] std::string plan() const { return gemmsmith_result_plan(handle_.get()); }

  [[nodiscard]] Precision precision() const {
    return static_cast<Precision>(gemmsmith_result_precision(handle_.get()));
  }

  /// The one that gave the result, which is the classical one where another gave way.
  [[nodiscard]] Algorithm algorithm() const {
    return static_cast<Algorithm>(gemmsmith_result_algorithm(handle_.get()));
  }

  /// The norm-wise relative error, where a tolerance had it checked.
  [[nodiscard]] std::optional<double> error_estimate() const {
    const double estimate = gemmsmith_result_error_estimate(handle_.get());
    return estimate < 0 ? std::nullopt : std::optional{estimate};
  }

  /// The part of the result, from 0 to 1, that the context's device with that number computed.
  [[nodiscard]] double share(std::size_t device) const {
    return gemmsmith_result_share(handle_.get(), device);
  }

 private:
  std::unique_ptr<gemmsmith_result, detail::Destroy> handle_;
};

class Scalar {
 public:
  constexpr Scalar(double real) : raw_{.real = real, .imag = 0} {} // NOLINT(*-explicit-*)
  template <class Real>
  constexpr Scalar(std::complex<Real> value) // NOLINT(*-explicit-*)
      : raw_{.real = value.real(), .imag = value.imag()} {}

  [[nodiscard]] constexpr gemmsmith_scalar raw() const { return raw_; }

 private:
  gemmsmith_scalar raw_;
};

struct GemmOptions {
  Scalar alpha = 1;
  Scalar beta = 0;
  /// The matrix that beta scales, if not the output's old contents.
  std::optional<ConstView> c_input{};
  /// One row, which is added to every row, or one column.
  std::optional<ConstView> bias{};
  Activation activation = Activation::none;
  Accuracy accuracy = Accuracy::full;
  /// One that is named runs at any accuracy, in the place of the classical product's error bound.
  Algorithm algorithm = Algorithm::automatic;
  /// With Algorithm::strassen, how often to halve. Zero: as often as pays, and at least once.
  int levels = 0;
  /// cl_events that must complete before any operand is touched.
  std::span<_cl_event* const> wait_for{};
  /// Told what part of a call with host operands is done, from 0 to 1, about ten times a second and
  /// on the calling thread. What it throws cancels the rest, and reaches the caller.
  std::function<void(double)> progress{};
};

namespace detail {

/// Carries an exception from GemmOptions::progress past the C interface.
struct ProgressRelay {
  const GemmOptions* options;
  std::exception_ptr thrown{};

  static std::int32_t tell(double done, void* user) noexcept {
    auto& relay = *static_cast<ProgressRelay*>(user);
    try {
      relay.options->progress(done);
      return 0;
    } catch (...) {
      relay.thrown = std::current_exception();
      return 1;
    }
  }
};

/// It points into `options`, and lacks their progress.
inline gemmsmith_gemm_options raw_options(const GemmOptions& options) {
  gemmsmith_gemm_options raw = gemmsmith_default_gemm_options();
  raw.alpha = options.alpha.raw();
  raw.beta = options.beta.raw();
  raw.c_input = raw_or_null(options.c_input);
  raw.bias = raw_or_null(options.bias);
  raw.activation = static_cast<gemmsmith_activation>(options.activation);
  raw.algorithm = static_cast<gemmsmith_algorithm>(options.algorithm);
  raw.levels = options.levels;
  set_common_options(raw, options);
  return raw;
}

/// `multiply` takes the C options and where to store the result.
template <class Multiply>
Result run(const GemmOptions& options, const Multiply& multiply) {
  ProgressRelay relay{.options = &options};
  gemmsmith_gemm_options raw = raw_options(options);
  raw.progress = options.progress ? ProgressRelay::tell : nullptr;
  raw.progress_user = &relay;

  gemmsmith_result* made = nullptr;
  const gemmsmith_status status = multiply(&raw, &made);
  Result result{made};
  if (relay.thrown) std::rethrow_exception(relay.thrown);
  check(status);
  return result;
}

} // namespace detail

/// c = activation(alpha * a * b + beta * c + bias). With every operand on the device, this queues
/// the work and returns; with any on the host, it returns finished. Under a tolerance it also waits
/// for its checks.
inline Result gemm(const Context& context, const ConstView& a, const ConstView& b, const View& c,
                   const GemmOptions& options = {}) {
  return detail::run(options, [&](const gemmsmith_gemm_options* raw, gemmsmith_result** result) {
    return gemmsmith_gemm(context.raw(), &a.raw(), &b.raw(), &c.raw(), raw, result);
  });
}

struct Product {
  ConstView a, b;
  View c;
  std::optional<ConstView> c_input{}, bias{};
};

/// Products that may differ in size, in few launches. None may read or write what another writes.
/// The options hold for all of them, and have no c_input or bias of their own.
inline Result gemm(const Context& context, std::span<const Product> products,
                   const GemmOptions& options = {}) {
  std::vector<gemmsmith_product> group;
  group.reserve(products.size());
  for (const Product& product : products) {
    group.push_back(gemmsmith_product_of(&product.a.raw(), &product.b.raw(), &product.c.raw()));
    group.back().c_input = detail::raw_or_null(product.c_input);
    group.back().bias = detail::raw_or_null(product.bias);
  }
  return detail::run(options, [&](const gemmsmith_gemm_options* raw, gemmsmith_result** result) {
    return gemmsmith_gemm_grouped(context.raw(), group.data(), group.size(), raw, result);
  });
}

/// A matrix on the device, prepared once for many products. Threads may share it.
class PreparedOperand {
 public:
  /// Takes ownership.
  explicit PreparedOperand(gemmsmith_operand* raw) : handle_(raw) {}

  /// Valid while this object lives.
  [[nodiscard]] ConstView view() const { return ConstView{gemmsmith_operand_view(raw())}; }

  /// Norm-wise and relative, against the matrix that it was made from.
  [[nodiscard]] double error() const { return gemmsmith_operand_error(raw()); }
  [[nodiscard]] std::uint64_t bytes() const { return gemmsmith_operand_bytes(raw()); }

  /// The inner size of its factors, if factor() made it.
  [[nodiscard]] std::optional<std::int64_t> rank() const {
    const std::int64_t rank = gemmsmith_operand_rank(raw());
    return rank < 0 ? std::nullopt : std::optional{rank};
  }

  [[nodiscard]] gemmsmith_operand* raw() const { return handle_.get(); }

 private:
  std::unique_ptr<gemmsmith_operand, detail::Destroy> handle_;
};

struct PackOptions {
  /// Of the products to come. Any other is served too, more slowly.
  Accuracy accuracy = Accuracy::full;
  /// cl_events that must complete before the matrix is read.
  std::span<_cl_event* const> wait_for{};
};

/// Copies `matrix` to the device, in the form in which products read it fastest on that side.
/// Returns finished, so the matrix may then change or go.
inline PreparedOperand pack(const Context& context, const ConstView& matrix, Side side,
                            const PackOptions& options = {}) {
  gemmsmith_pack_options raw = gemmsmith_default_pack_options();
  detail::set_common_options(raw, options);
  gemmsmith_operand* operand = nullptr;
  detail::check(gemmsmith_pack(context.raw(), &matrix.raw(), static_cast<gemmsmith_side>(side),
                               &raw, &operand));
  return PreparedOperand{operand};
}

struct CompressOptions {
  int bits = 8;   ///< of each element: 8 or 4
  int block = 32; ///< steps of k that share a scale: 32, 64, 128 or 256
  /// cl_events that must complete before the matrix is read.
  std::span<_cl_event* const> wait_for{};
};

/// Like pack, but keeps only small integers and a scale for each block of them.
inline PreparedOperand compress(const Context& context, const ConstView& matrix, Side side,
                                const CompressOptions& options = {}) {
  gemmsmith_compress_options raw = gemmsmith_default_compress_options();
  raw.bits = options.bits;
  raw.block = options.block;
  detail::set_wait_list(raw, options.wait_for);
  gemmsmith_operand* operand = nullptr;
  detail::check(gemmsmith_compress(context.raw(), &matrix.raw(), static_cast<gemmsmith_side>(side),
                                   &raw, &operand));
  return PreparedOperand{operand};
}

struct FactorOptions {
  double tolerance = 1e-3; ///< norm-wise and relative
  /// Zero: the rank at which the factors would take half of the matrix's memory.
  std::int64_t max_rank = 0;
  /// cl_events that must complete before the matrix is read.
  std::span<_cl_event* const> wait_for{};
};

/// Like pack, but keeps two thin matrices whose product is within the tolerance of `matrix`, for
/// either side. Refuses a matrix that needs more than max_rank.
inline PreparedOperand factor(const Context& context, const ConstView& matrix,
                              const FactorOptions& options = {}) {
  gemmsmith_factor_options raw = gemmsmith_default_factor_options();
  raw.tolerance = options.tolerance;
  raw.max_rank = options.max_rank;
  detail::set_wait_list(raw, options.wait_for);
  gemmsmith_operand* operand = nullptr;
  detail::check(gemmsmith_factor(context.raw(), &matrix.raw(), &raw, &operand));
  return PreparedOperand{operand};
}

} // namespace gemmsmith::inline GEMMSMITH_ABI
