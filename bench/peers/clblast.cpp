#include "bench/opencl_contender.hpp"
#include "bench/peers/blas_arguments.hpp"
#include "bench/peers/clblast_parameters.hpp"
#include "bench/peers/peers.hpp"
#include "bench/peers/shared_library.hpp"

#include <cctype>
#include <limits>
#include <map>
#include <unordered_map>

namespace gemmsmith::bench {
namespace {

using std::size_t;

template <class Scalar>
using Gemm = int(int, int, int, size_t, size_t, size_t, Scalar, void*, size_t, size_t, void*,
                 size_t, size_t, Scalar, void*, size_t, size_t, cl_command_queue*, cl_event*);
template <class Scalar>
using GemmStridedBatched = int(int, int, int, size_t, size_t, size_t, Scalar, void*, size_t, size_t,
                               size_t, void*, size_t, size_t, size_t, Scalar, void*, size_t, size_t,
                               size_t, size_t, cl_command_queue*, cl_event*);
using Override = int(cl_device_id, const char*, int, size_t, const char* const*, const size_t*);
using Retrieve = int(cl_device_id, const std::string&, int,
                     std::unordered_map<std::string, size_t>&);

/// clblast::RetrieveParameters, which the C interface lacks.
constexpr const char* retrieve_symbol =
    "_ZN7clblast18RetrieveParametersEP13_cl_device_idRKNSt7__cxx1112basic_stringIcSt11char_traitsIc"
    "ESaIcEEENS_9PrecisionERSt13unordered_mapIS7_mSt4hashIS7_ESt8equal_toIS7_ESaISt4pairIS8_mEEE";

/// A batch is one axis of its launch, and some drivers allow no more work-groups along that.
constexpr size_t safe_batch = 65535;

void check(int status, std::string_view what) {
  if (status != 0) core::fail(Status::device_error, "{} failed with status {}", what, status);
}

/// Its names for the types are 32, 64, 3232 and 6464.
int precision_of(Type type) {
  return 8 * core::size_of(core::component_of(type)) * (core::is_complex(type) ? 101 : 1);
}

/// An override holds for the whole process, so each batch begins by setting its own parameters,
/// and the shipped ones are noted before the first.
class Clblast {
 public:
  explicit Clblast(runtime::Queue queue) : queue_(std::move(queue)) {}

  [[nodiscard]] const runtime::Queue& queue() const { return queue_; }

  template <class Signature>
  [[nodiscard]] Signature* routine(Type type, std::string_view name) const {
    const auto letter = static_cast<char>(std::toupper(blas_letter(type)));
    return library_.function<Signature>(fmt::format("CLBlast{}{}", letter, name).c_str());
  }

  const ClblastParameters& shipped(Type type) {
    if (!shipped_.contains(type)) {
      std::unordered_map<std::string, size_t> found;
      check(retrieve_(queue_.device.handle(), "Xgemm", precision_of(type), found),
            "RetrieveParameters");
      std::ranges::transform(clblast_names, shipped_[type].begin(),
                             [&found](const char* name) { return found[name]; });
    }
    return shipped_[type];
  }

  void use(Type type, const ClblastParameters& parameters) {
    shipped(type);
    check(override_(queue_.device.handle(), "Xgemm", precision_of(type), parameters.size(),
                    clblast_names.data(), parameters.data()),
          "OverrideParameters");
  }

 private:
  runtime::Queue queue_;
  SharedLibrary library_{"libclblast.so.1", "libclblast.so"};
  Override* override_ = library_.function<Override>("CLBlastOverrideParameters");
  Retrieve* retrieve_ = library_.function<Retrieve>(retrieve_symbol);
  std::map<Type, ClblastParameters> shipped_;
};

template <class Scalar>
class ClblastContender final : public OpenclContender {
 public:
  ClblastContender(const Rotation& rotation, Clblast& clblast)
      : OpenclContender(rotation, clblast.queue()), clblast_(clblast),
        gemm_(clblast.routine<Gemm<Scalar>>(type(), "gemm")),
        batched_(clblast.routine<GemmStridedBatched<Scalar>>(type(), "gemmStridedBatched")),
        call_(rotation.workload->spec()), per_call_(call_.batch),
        parameters_(clblast.shipped(type())) {}

  [[nodiscard]] std::string plan() const override { return to_string(parameters_); }

  /// Keeps the fastest on this very workload, of the sets that compute it correctly.
  void choose_from(const std::vector<ClblastParameters>& candidates) {
    ClblastParameters best = parameters_;
    double best_seconds = std::numeric_limits<double>::infinity();
    for (const ClblastParameters& candidate : candidates) {
      parameters_ = candidate;
      forget_results();
      try {
        const double seconds = trial_seconds();
        if (seconds >= best_seconds || !judge().correct) continue;
        best = candidate;
        best_seconds = seconds;
      } catch (const Error&) {
        continue; // too large for this device
      }
    }
    parameters_ = best;
  }

 protected:
  void begin_run() override { clblast_.use(type(), parameters_); }

  void enqueue(Place a, Place b, Place c) override {
    cl_command_queue commands = queue().commands();
    if (call_.batch == 1) {
      check(gemm_(row_major, call_.trans_a, call_.trans_b, call_.m, call_.n, call_.k, one(),
                  a.handle, a.offset, call_.lda, b.handle, b.offset, call_.ldb, Scalar{}, c.handle,
                  c.offset, call_.n, &commands, nullptr),
            "its GEMM");
      return;
    }
    for (size_t first = 0; first < call_.batch;) {
      const size_t count = std::min(per_call_, call_.batch - first);
      const int status = batched_(
          row_major, call_.trans_a, call_.trans_b, call_.m, call_.n, call_.k, one(), a.handle,
          a.offset + first * call_.a_stride, call_.lda, call_.a_stride, b.handle,
          b.offset + first * call_.b_stride, call_.ldb, call_.b_stride, Scalar{}, c.handle,
          c.offset + first * call_.c_stride, call_.n, call_.c_stride, count, &commands, nullptr);
      if (status != 0 && count > safe_batch) {
        per_call_ = safe_batch;
        continue;
      }
      check(status, "its batched GEMM");
      first += count;
    }
  }

 private:
  static constexpr int row_major = BlasArguments<size_t>::row_major;

  static Scalar one() {
    if constexpr (std::is_floating_point_v<Scalar>) {
      return 1;
    } else {
      return {{1, 0}};
    }
  }

  [[nodiscard]] Type type() const { return workload().spec().types.operand; }

  Clblast& clblast_;
  Gemm<Scalar>* gemm_;
  GemmStridedBatched<Scalar>* batched_;
  BlasArguments<size_t> call_;
  size_t per_call_;
  ClblastParameters parameters_;
};

class ClblastLibrary final : public Library {
 public:
  ClblastLibrary(std::shared_ptr<Clblast> clblast, bool tuned, std::optional<ClblastParameters> own)
      : clblast_(std::move(clblast)), tuned_(tuned), own_(own) {}

  [[nodiscard]] std::string name() const override { return tuned_ ? "clblast-tuned" : "clblast"; }

  std::unique_ptr<Contender> load(const Rotation& rotation) override {
    const Type type = rotation.workload->spec().types.operand;
    if (type == Type::c64) return load_as<cl_float2>(rotation, type);
    if (type == Type::c128) return load_as<cl_double2>(rotation, type);
    return type == Type::f32 ? load_as<float>(rotation, type) : load_as<double>(rotation, type);
  }

 private:
  template <class Scalar>
  std::unique_ptr<Contender> load_as(const Rotation& rotation, Type type) {
    auto contender = std::make_unique<ClblastContender<Scalar>>(rotation, *clblast_);
    if (tuned_) {
      auto candidates = clblast_candidates(clblast_->queue().device.traits, type);
      candidates.push_back(clblast_->shipped(type));
      if (own_) candidates.push_back(*own_);
      contender->choose_from(candidates);
    }
    return contender;
  }

  std::shared_ptr<Clblast> clblast_;
  bool tuned_;
  std::optional<ClblastParameters> own_;
};

} // namespace

Libraries clblast_libraries(const runtime::Queue& queue,
                            const std::optional<std::string>& tuner_file) {
  std::optional<ClblastParameters> own;
  if (tuner_file) own = read_clblast_tuner_file(*tuner_file);
  const auto clblast = std::make_shared<Clblast>(queue);
  Libraries libraries;
  for (const bool tuned : {false, true}) {
    libraries.push_back(std::make_unique<ClblastLibrary>(clblast, tuned, own));
  }
  return libraries;
}

} // namespace gemmsmith::bench
