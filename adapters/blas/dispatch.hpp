// Where each call goes.
#pragma once

#include "adapters/blas/gemm.hpp"

namespace gemmsmith::blas {

/// Refers to a function that gives a call, or a part of it, to the host's BLAS. Unlike
/// std::function it never allocates.
class Forward {
 public:
  template <class Function>
  Forward(const Function& function) // NOLINT(*-explicit-*)
      : function_(&function), call_([](const void* erased, const Gemm& part) {
          (*static_cast<const Function*>(erased))(part);
        }) {}

  void operator()(const Gemm& part) const { call_(function_, part); }

 private:
  const void* function_;
  void (*call_)(const void*, const Gemm&);
};

/// What `forward` throws, as Octave's xerbla does, reaches the caller.
void dispatch(const Gemm& gemm, Forward forward);

} // namespace gemmsmith::blas
