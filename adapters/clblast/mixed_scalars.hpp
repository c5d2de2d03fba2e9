// GemmBatched has an alpha and a beta for each product, and a batch of gemmsmith's one for all.
#pragma once

#include "adapters/clblast/multiply.hpp"

#include <functional>
#include <vector>

namespace gemmsmith::adapters {

struct Scalars {
  gemmsmith_scalar alpha, beta;
};

/// The products of a batch that have the same scalars.
struct Part {
  Scalars scalars;
  std::vector<std::size_t> a_offsets{}, b_offsets{}, c_offsets{};
};

std::vector<Part> split_by_scalars(const Call& batch,
                                   const std::function<Scalars(std::size_t)>& scalars_of);

/// Whether a launch for each of that many parts would take longer than CLBlast's one for all.
bool is_too_fragmented(const Call& batch, std::size_t parts);

StatusCode multiply_parts(const Call& batch, const std::vector<Part>& parts, HandOver hand_over);

} // namespace gemmsmith::adapters
