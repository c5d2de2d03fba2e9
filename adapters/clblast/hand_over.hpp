// Turns a Call back into a call of CLBlast's.
#pragma once

#include "adapters/clblast/call.hpp"
#include "adapters/clblast/elements.hpp"
#include "adapters/clblast/original.hpp"

#include <optional>
#include <vector>

namespace gemmsmith::adapters {

/// Gives nothing if there is no CLBlast.
template <class T>
std::optional<StatusCode> hand_over(const Call& call) {
  const Matrices &a = call.a, &b = call.b, &c = call.c;
  const T alpha = narrowed<T>(call.alpha), beta = narrowed<T>(call.beta);
  cl_command_queue queue = call.queue;
  const auto run = [&call](auto* own, auto... rest) -> std::optional<StatusCode> {
    auto* const original = original_of(own);
    if (original == nullptr) return std::nullopt;
    return original(call.layout, call.a.transpose, call.b.transpose, call.m, call.n, call.k,
                    rest...);
  };
  if (call.routine == Routine::single) {
    // The caller's temporary buffer has the size that this library asked for, not CLBlast's.
    return run(&clblast::Gemm<T>, alpha, a.buffer, a.offset, a.ld, b.buffer, b.offset, b.ld, beta,
               c.buffer, c.offset, c.ld, &queue, call.event, cl_mem{});
  }
  if (call.routine == Routine::strided) {
    return run(&clblast::GemmStridedBatched<T>, alpha, a.buffer, a.offset, a.ld, a.stride, b.buffer,
               b.offset, b.ld, b.stride, beta, c.buffer, c.offset, c.ld, c.stride, call.count,
               &queue, call.event);
  }
  const std::vector alphas(call.count, alpha), betas(call.count, beta);
  return run(&clblast::GemmBatched<T>, alphas.data(), a.buffer, a.offsets, a.ld, b.buffer,
             b.offsets, b.ld, betas.data(), c.buffer, c.offsets, c.ld, call.count, &queue,
             call.event);
}

} // namespace gemmsmith::adapters
