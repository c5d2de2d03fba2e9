// From the structs of the C interface to the library's own values.
#pragma once

#include "execute/preparation.hpp"
#include "gemmsmith/gemmsmith.h"

namespace gemmsmith::api {

/// Null stands for the defaults.
gemmsmith_context_options read_context_options(const gemmsmith_context_options* given);

/// One for each of the queues. Under `reproducible`, the estimates stand in for any that are
/// missing.
std::vector<double> read_shares(const gemmsmith_context_options& options,
                                std::span<const runtime::Queue> queues);

execute::ProgressHandler read_progress(const gemmsmith_gemm_options* options);

/// Checks what only the C structs can get wrong; execute::validated checks the rest. Without
/// `stacks` to fill, it refuses a batch.
execute::Call read_call(const gemmsmith_view* a, const gemmsmith_view* b, const gemmsmith_view* c,
                        const gemmsmith_gemm_options* options, execute::Stacks* stacks = nullptr);

/// It reads each product when asked for it.
execute::Group read_group(const gemmsmith_product* products, std::size_t count,
                          const gemmsmith_gemm_options* options);

execute::Preparation read_preparation(const gemmsmith_view* matrix, gemmsmith_side side,
                                      const gemmsmith_pack_options* options);

std::pair<execute::Preparation, core::Compression>
read_compression(const gemmsmith_view* matrix, gemmsmith_side side,
                 const gemmsmith_compress_options* options);

/// With the most rank.
std::pair<execute::Preparation, core::Index>
read_factoring(const gemmsmith_view* matrix, const gemmsmith_factor_options* options);

} // namespace gemmsmith::api
