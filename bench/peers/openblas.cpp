#include "bench/peers/blas_arguments.hpp"
#include "bench/peers/peers.hpp"
#include "bench/peers/shared_library.hpp"
#include "tune/parallel.hpp"

#include <algorithm>
#include <array>
#include <new>

namespace gemmsmith::bench {
namespace {

/// Real scalars go by value, and complex ones by address.
template <class Scalar>
using Gemm = void(int, int, int, int, int, int, Scalar, const void*, int, const void*, int, Scalar,
                  void*, int);

class HostStorage final : public Storage {
 public:
  explicit HostStorage(std::size_t bytes) : bytes_(new (alignment) std::byte[bytes]) {}

  void* handle() override { return bytes_.get(); }

  void write(std::size_t offset, std::span<const std::byte> from) override {
    std::ranges::copy(from, bytes_.get() + offset);
  }

  void read(std::size_t offset, std::span<std::byte> to) const override {
    std::copy_n(bytes_.get() + offset, to.size(), to.begin());
  }

 private:
  static constexpr std::align_val_t alignment{256};

  struct Free {
    void operator()(std::byte* bytes) const { ::operator delete[](bytes, alignment); }
  };

  std::unique_ptr<std::byte, Free> bytes_;
};

std::unique_ptr<Storage> allocate_on_host(std::size_t bytes) {
  return std::make_unique<HostStorage>(bytes);
}

/// It has no batched routine, so a batch is a loop. Either each product gets all the threads, or
/// each thread gets some of the products, whichever is faster.
template <class Scalar>
class OpenblasContender final : public Contender {
 public:
  OpenblasContender(const Rotation& rotation, const SharedLibrary& library, int threads, Scalar one,
                    Scalar zero)
      : Contender(rotation, rotation.is_from_host ? Allocate{} : allocate_on_host),
        gemm_(library.function<Gemm<Scalar>>(
            fmt::format("cblas_{}gemm", blas_letter(workload().spec().types.operand)).c_str())),
        set_threads_(library.function<void(int)>("openblas_set_num_threads")),
        core_(library.function<char*()>("openblas_get_corename")()), threads_(threads), one_(one),
        zero_(zero), call_(workload().spec()) {}

  [[nodiscard]] std::string plan() const override {
    return fmt::format("{}, {} threads{}", core_, threads_,
                       shares_out_ ? ", each with its own products" : "");
  }

  void choose_threading() {
    if (call_.batch == 1) return;
    const double together = trial_seconds();
    shares_out_ = true;
    shares_out_ = trial_seconds() < together;
  }

 protected:
  void begin_run() override { set_threads_(shares_out_ ? 1 : threads_); }

  void enqueue(Place a, Place b, Place c) override { queued_.push_back({a, b, c}); }

  // All calls run here, so that threads start once, as they would in a pool.
  void finish() override {
    tune::in_parallel(call_.batch, shares_out_ ? threads_ : 1, [this](Index first, Index end) {
      for (const auto& [a, b, c] : queued_) {
        for (Index index = first; index < end; ++index) multiply(a, b, c, index);
      }
    });
    queued_.clear();
  }

 private:
  void multiply(Place a, Place b, Place c, Index index) const {
    const auto size = static_cast<std::size_t>(core::size_of(workload().spec().types.operand));
    const auto at = [&](Place place, std::size_t stride) {
      return static_cast<std::byte*>(place.handle) +
             (place.offset + static_cast<std::size_t>(index) * stride) * size;
    };
    gemm_(BlasArguments<int>::row_major, call_.trans_a, call_.trans_b, call_.m, call_.n, call_.k,
          one_, at(a, call_.a_stride), call_.lda, at(b, call_.b_stride), call_.ldb, zero_,
          at(c, call_.c_stride), call_.n);
  }

  Gemm<Scalar>* gemm_;
  void (*set_threads_)(int);
  std::string core_;
  int threads_;
  Scalar one_, zero_;
  BlasArguments<int> call_;
  bool shares_out_ = false;
  std::vector<std::array<Place, 3>> queued_;
};

class Openblas final : public Library {
 public:
  explicit Openblas(const core::DeviceTraits& device) {
    if (device.architecture == core::ArchitectureId::cpu) {
      library_.function<void(int)>("openblas_set_num_threads")(device.compute_units);
    }
    threads_ = library_.function<int()>("openblas_get_num_threads")();
  }

  [[nodiscard]] std::string name() const override { return "openblas"; }

  std::unique_ptr<Contender> load(const Rotation& rotation) override {
    const core::Types& types = rotation.workload->spec().types;
    return core::with_real(types.sum, [&]<class Real>(Real) {
      static constexpr std::complex<Real> one = 1, zero = 0;
      return core::is_complex(types.operand) ? load_with<const void*>(rotation, &one, &zero)
                                             : load_with<Real>(rotation, 1, 0);
    });
  }

 private:
  template <class Scalar>
  std::unique_ptr<Contender> load_with(const Rotation& rotation, Scalar one, Scalar zero) {
    auto contender =
        std::make_unique<OpenblasContender<Scalar>>(rotation, library_, threads_, one, zero);
    contender->choose_threading();
    return contender;
  }

  SharedLibrary library_{"libopenblas.so.0"};
  int threads_ = 1;
};

} // namespace

std::unique_ptr<Library> openblas_library(const core::DeviceTraits& device) {
  return std::make_unique<Openblas>(device);
}

} // namespace gemmsmith::bench
