#include "adapters/blas/device.hpp"

#include "adapters/common/settings.hpp"

#include <cfenv>
#include <dlfcn.h>

namespace gemmsmith::blas {
namespace {

constexpr int most_failures = 3;

/// For lack of a device, after failures, or because exit() is taking the drivers apart.
std::atomic<bool> is_closed{false};

/// Drivers and the planner must neither trip the traps of a Fortran program nor raise the flags
/// that NumPy reads after a product.
class QuietArithmetic {
 public:
  QuietArithmetic() { std::feholdexcept(&saved_); }
  QuietArithmetic(const QuietArithmetic&) = delete;
  QuietArithmetic& operator=(const QuietArithmetic&) = delete;
  ~QuietArithmetic() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

gemmsmith_type element_type(Type type) {
  if (is_complex(type)) return is_double(type) ? GEMMSMITH_C128 : GEMMSMITH_C64;
  return is_double(type) ? GEMMSMITH_F64 : GEMMSMITH_F32;
}

gemmsmith_view view_of(const Gemm& gemm, const void* matrix, Operation operation, Index leading,
                       Index rows, Index cols) {
  const Strides strides = strides_of(gemm.order, operation, leading);
  gemmsmith_view view =
      gemmsmith_host_view(element_type(gemm.type), matrix, rows, cols, strides.row, strides.col);
  view.conjugate = operation == Operation::adjoint && is_complex(gemm.type) ? 1 : 0;
  return view;
}

gemmsmith_scalar scalar_of(const void* scalar, Type type) {
  const std::complex<double> value = value_of(scalar, type);
  return {.real = value.real(), .imag = value.imag()};
}

} // namespace

bool Device::can_take(Type type) const { return !is_closed && !(is_double(type) && lacks_f64_); }

Device::Outcome Device::multiply(const Gemm& gemm) {
  const QuietArithmetic quiet;
  Outcome outcome;
  std::call_once(opening_, [&] {
    open();
    outcome.had_setup = true;
  });
  if (context_ == nullptr) return outcome;

  const double compiled = library_.context_compile_seconds(context_);
  const gemmsmith_status status = call_library(gemm, outcome.stored);
  outcome.had_setup = outcome.had_setup || library_.context_compile_seconds(context_) > compiled;
  outcome.is_done = status == GEMMSMITH_OK;
  if (outcome.is_done) {
    failures_in_a_row_ = 0;
  } else {
    note_failure(status, gemm.type);
  }
  return outcome;
}

bool Device::load_library() {
  // This library's run path finds the one beside it.
  void* const handle = dlopen(GEMMSMITH_SONAME, RTLD_NOW | RTLD_LOCAL);
  const auto find = [handle]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(handle, name));
    return function != nullptr;
  };
  return handle != nullptr && find(library_.context_create, "gemmsmith_context_create") &&
         find(library_.context_device_name, "gemmsmith_context_device_name") &&
         find(library_.context_compile_seconds, "gemmsmith_context_compile_seconds") &&
         find(library_.error_message, "gemmsmith_error_message") &&
         find(library_.gemm, "gemmsmith_gemm");
}

void Device::open() {
  gemmsmith_context_options options = gemmsmith_default_context_options();
  if (const auto rank = local_rank()) options.pick = static_cast<int>(*rank);
  const bool is_loaded = load_library();
  if (!is_loaded || library_.context_create(&options, &context_) != GEMMSMITH_OK) {
    const std::string cause = is_loaded ? library_.error_message() : dlerror();
    recorder_->warn("every call goes to the host's BLAS: " + cause);
    is_closed = true;
    return;
  }
  recorder_->note_device(library_.context_device_name(context_, 0));
  // It runs before the handlers of the drivers, and of the program until now.
  std::atexit([] { is_closed = true; });
}

gemmsmith_status Device::call_library(const Gemm& gemm, std::vector<Block>& stored) const {
  const gemmsmith_view a = view_of(gemm, gemm.a, gemm.op_a, gemm.lda, gemm.m, gemm.k);
  const gemmsmith_view b = view_of(gemm, gemm.b, gemm.op_b, gemm.ldb, gemm.k, gemm.n);
  const gemmsmith_view c = view_of(gemm, gemm.c, Operation::none, gemm.ldc, gemm.m, gemm.n);
  gemmsmith_gemm_options options = gemmsmith_default_gemm_options();
  options.alpha = scalar_of(gemm.alpha, gemm.type);
  options.beta = scalar_of(gemm.beta, gemm.type);
  adapters::apply_accuracy_setting(options);
  options.stored = [](const gemmsmith_block* block, void* list) {
    static_cast<std::vector<Block>*>(list)->push_back(
        {.row = block->row, .col = block->col, .rows = block->rows, .cols = block->cols});
  };
  options.stored_user = &stored;
  return library_.gemm(context_, &a, &b, &c, &options, nullptr);
}

void Device::note_failure(gemmsmith_status status, Type type) {
  const std::string cause = library_.error_message();
  if (status == GEMMSMITH_INVALID_ARGUMENT) {
    // As for an output that overlaps an input, which some programs get away with.
    if (!has_refused_.exchange(true)) recorder_->warn("a call went to the host's BLAS: " + cause);
  } else if (status == GEMMSMITH_UNSUPPORTED && is_double(type)) {
    if (!lacks_f64_.exchange(true))
      recorder_->warn("dgemm and zgemm go to the host's BLAS: " + cause);
  } else if (++failures_in_a_row_ < most_failures) {
    recorder_->warn("the host's BLAS finished a call: " + cause);
  } else if (!is_closed.exchange(true)) {
    recorder_->warn("every call now goes to the host's BLAS: " + cause);
  }
}

} // namespace gemmsmith::blas
