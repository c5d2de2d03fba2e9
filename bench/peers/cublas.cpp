#include "bench/peers/blas_arguments.hpp"
#include "bench/peers/peers.hpp"
#include "bench/peers/shared_library.hpp"
#include "core/text.hpp"

#include <array>

namespace gemmsmith::bench {
namespace {

using GemmEx = int(void*, int, int, int, int, int, const void*, const void*, int, int, const void*,
                   int, int, const void*, void*, int, int, int, int);
using Stride = long long;
using GemmStridedBatchedEx = int(void*, int, int, int, int, int, const void*, const void*, int, int,
                                 Stride, const void*, int, int, Stride, const void*, void*, int,
                                 int, Stride, int, int, int);

// Of cublasComputeType_t and cublasGemmAlgo_t.
constexpr int compute_f32 = 68, compute_f64 = 70, compute_tf32 = 77;
constexpr int default_algorithm = -1;

/// Its cudaDataType_t.
int cuda_type(Type type) {
  switch (type) {
    case Type::f64: return 1;
    case Type::f16: return 2;
    case Type::c64: return 4;
    case Type::c128: return 5;
    case Type::bf16: return 14;
    default: break;
  }
  return 0;
}

/// Calls a function of the CUDA driver or of cuBLAS, all of which return 0 for success.
template <class... Args>
void call(const SharedLibrary& library, const char* name, Args... args) {
  if (const int status = library.function<int(Args...)>(name)(args...); status != 0) {
    core::fail(Status::unsupported, "{} failed with status {}", name, status);
  }
}

/// The CUDA driver, with the card that OpenCL calls `device` made current.
SharedLibrary open_cuda(const runtime::Device& device) {
  std::array<cl_uchar, CL_UUID_SIZE_KHR> wanted{};
  if (!core::contains(device.traits.platform, "NVIDIA") ||
      clGetDeviceInfo(device.handle(), CL_DEVICE_UUID_KHR, wanted.size(), wanted.data(), nullptr) !=
          CL_SUCCESS) {
    core::fail(Status::unsupported, "it needs an NVIDIA device");
  }
  const SharedLibrary cuda{"libcuda.so.1"};
  call(cuda, "cuInit", 0U);
  int count = 0;
  call(cuda, "cuDeviceGetCount", &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int card = 0;
    std::array<cl_uchar, CL_UUID_SIZE_KHR> uuid{};
    call(cuda, "cuDeviceGet", &card, ordinal);
    call(cuda, "cuDeviceGetUuid", uuid.data(), card);
    if (uuid != wanted) continue;
    void* context = nullptr;
    call(cuda, "cuDevicePrimaryCtxRetain", &context, card);
    call(cuda, "cuCtxSetCurrent", context);
    return cuda;
  }
  core::fail(Status::unsupported, "CUDA does not list {}", device.traits.name);
}

class CudaStorage final : public Storage {
 public:
  CudaStorage(const SharedLibrary& cuda, std::size_t bytes)
      : cuda_(cuda), memory_(nullptr, cuda.function<int(void*)>("cuMemFree_v2")) {
    void* allocated = nullptr;
    call(cuda, "cuMemAlloc_v2", &allocated, bytes);
    memory_.reset(static_cast<std::byte*>(allocated));
  }

  void* handle() override { return memory_.get(); }

  void write(std::size_t offset, std::span<const std::byte> from) override {
    call(cuda_, "cuMemcpyHtoD_v2", memory_.get() + offset, from.data(), from.size());
  }

  void read(std::size_t offset, std::span<std::byte> to) const override {
    call(cuda_, "cuMemcpyDtoH_v2", to.data(), memory_.get() + offset, to.size());
  }

 private:
  SharedLibrary cuda_;
  std::unique_ptr<std::byte, int (*)(void*)> memory_;
};

class CublasContender final : public Contender {
 public:
  CublasContender(const Rotation& rotation, const SharedLibrary& cuda, const SharedLibrary& cublas,
                  void* handle, int compute_type, std::string plan)
      : Contender(rotation,
                  [&](std::size_t bytes) { return std::make_unique<CudaStorage>(cuda, bytes); }),
        cuda_(cuda), handle_(handle), gemm_(cublas.function<GemmEx>("cublasGemmEx")),
        batched_(cublas.function<GemmStridedBatchedEx>("cublasGemmStridedBatchedEx")),
        compute_type_(compute_type), call_(rotation.workload->spec()), plan_(std::move(plan)) {}

  [[nodiscard]] std::string plan() const override { return plan_; }

 protected:
  void enqueue(Place a, Place b, Place c) override {
    const auto at = [](Place place, Type type) {
      return static_cast<std::byte*>(place.handle) +
             place.offset * static_cast<std::size_t>(core::size_of(type));
    };
    const tune::Case& spec = workload().spec();
    const Type in = spec.types.operand, out = spec.types.output;
    const int trans_a = spec.trans_a ? 1 : 0, trans_b = spec.trans_b ? 1 : 0;
    const int status = core::with_real(spec.types.sum, [&]<class Real>(Real) {
      // Of a real product, only the real parts are read.
      alignas(16) const std::array<Real, 2> one{1, 0}, zero{0, 0};
      // cuBLAS is column major, so it computes the transpose: B first, then A.
      if (call_.batch == 1) {
        return gemm_(handle_, trans_b, trans_a, call_.n, call_.m, call_.k, one.data(), at(b, in),
                     cuda_type(in), call_.ldb, at(a, in), cuda_type(in), call_.lda, zero.data(),
                     at(c, out), cuda_type(out), call_.n, compute_type_, default_algorithm);
      }
      return batched_(handle_, trans_b, trans_a, call_.n, call_.m, call_.k, one.data(), at(b, in),
                      cuda_type(in), call_.ldb, static_cast<Stride>(call_.b_stride), at(a, in),
                      cuda_type(in), call_.lda, static_cast<Stride>(call_.a_stride), zero.data(),
                      at(c, out), cuda_type(out), call_.n, static_cast<Stride>(call_.c_stride),
                      call_.batch, compute_type_, default_algorithm);
    });
    if (status != 0) core::fail(Status::device_error, "its GEMM failed with status {}", status);
  }

  void finish() override { call(cuda_, "cuCtxSynchronize"); }

 private:
  SharedLibrary cuda_;
  void* handle_;
  GemmEx* gemm_;
  GemmStridedBatchedEx* batched_;
  int compute_type_;
  BlasArguments<int> call_;
  std::string plan_;
};

class Cublas final : public Library {
 public:
  Cublas(const runtime::Device& device, std::optional<double> tf32_tolerance)
      : tf32_tolerance_(tf32_tolerance), cuda_(open_cuda(device)),
        handle_(nullptr, cublas_.function<int(void*)>("cublasDestroy_v2")) {
    // A new handle is in the default math mode, which leaves TF32 to the compute type.
    void* created = nullptr;
    call(cublas_, "cublasCreate_v2", &created);
    handle_.reset(created);
    call(cublas_, "cublasGetVersion_v2", created, &version_);
  }

  [[nodiscard]] std::string name() const override {
    return tf32_tolerance_ ? "cublas-tf32" : "cublas";
  }

  [[nodiscard]] Accuracy accuracy() const override {
    return tf32_tolerance_ ? Accuracy{*tf32_tolerance_} : Accuracy{};
  }

  std::unique_ptr<Contender> load(const Rotation& rotation) override {
    const int in_f32 = tf32_tolerance_ ? compute_tf32 : compute_f32;
    return std::make_unique<CublasContender>(
        rotation, cuda_, cublas_, handle_.get(),
        rotation.workload->spec().types.sum == Type::f64 ? compute_f64 : in_f32,
        fmt::format("version {}.{}.{}", version_ / 10000, version_ / 100 % 100, version_ % 100));
  }

 private:
  std::optional<double> tf32_tolerance_;
  SharedLibrary cuda_;
  SharedLibrary cublas_{"libcublas.so.13", "libcublas.so.12", "libcublas.so.11", "libcublas.so"};
  std::unique_ptr<void, int (*)(void*)> handle_;
  int version_ = 0;
};

} // namespace

std::unique_ptr<Library> cublas_library(const runtime::Device& device,
                                        std::optional<double> tf32_tolerance) {
  return std::make_unique<Cublas>(device, tf32_tolerance);
}

} // namespace gemmsmith::bench
