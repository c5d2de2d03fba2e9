#pragma once

#include "execute/locator.hpp"

namespace gemmsmith::execute {

/// Refuses a call that breaks the BLAS rules of docs/api.md, and otherwise gives its normal form:
///   - alpha and beta are rounded to the type of the sums;
///   - operands that are not read have no memory, and k is 0 when A and B are among them;
///   - a bias has the shape of the output;
///   - the output is not column major, the whole product being transposed if it was.
Call validated(Call call, const runtime::Queue& queue);

// Its steps, for calls of many products.

/// All that needs no look at memory.
void normalise(Call& call);

/// Refuses a matrix that shares elements with itself.
core::Footprint locate_output(Call& call, Locator& locator,
                              core::Reach spread = {.first = 0, .last = 0});

bool is_same_matrix(const core::Footprint& one, const core::Footprint& other);

[[noreturn]] void refuse_overlap(const Call& call, Role input);

void transpose(Call& call);

/// Transposes a call whose output is column major.
void orient(Call& call);

} // namespace gemmsmith::execute
