// The C boundary: structs come in with their size, and exceptions leave as a status and a message.
#pragma once

#include "core/error.hpp"
#include "gemmsmith/gemmsmith.h"
#include "gemmsmith/search.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <functional>
#include <new>
#include <string_view>

namespace gemmsmith::api {

// A fixed array, so that reporting an error allocates nothing and threads need no destructor.
inline thread_local std::array<char, 4096> error_message{};
inline thread_local gemmsmith_status error_status = GEMMSMITH_OK;

inline gemmsmith_status failed(Status status, const char* message) noexcept {
  std::snprintf(error_message.data(), error_message.size(), "%s", message);
  return error_status = static_cast<gemmsmith_status>(status);
}

template <class Body>
gemmsmith_status guarded(const Body& body) noexcept {
  try {
    body();
    return GEMMSMITH_OK;
  } catch (const Error& error) {
    return failed(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return failed(Status::out_of_memory, "the host is out of memory");
  } catch (const std::exception& error) {
    return failed(Status::system_error, error.what());
  } catch (...) {
    return failed(Status::system_error, "a driver or a callback threw an exception");
  }
}

inline constexpr std::size_t largest_struct = 4096;

/// Where each struct ended in the first release. These stay as they are when it grows.
template <class Struct>
extern const std::size_t first_size;
// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression)
#define GEMMSMITH_FIRST_ENDED_WITH(Struct, field)                                                  \
  template <>                                                                                      \
  inline constexpr std::size_t first_size<Struct> =                                                \
      offsetof(Struct, field) + sizeof(Struct::field)
GEMMSMITH_FIRST_ENDED_WITH(gemmsmith_view, batch_offsets);
GEMMSMITH_FIRST_ENDED_WITH(gemmsmith_context_options, pick);
GEMMSMITH_FIRST_ENDED_WITH(gemmsmith_gemm_options, stored_user);
GEMMSMITH_FIRST_ENDED_WITH(gemmsmith_product, bias);
GEMMSMITH_FIRST_ENDED_WITH(gemmsmith_pack_options, reserved);
GEMMSMITH_FIRST_ENDED_WITH(gemmsmith_compress_options, block);
GEMMSMITH_FIRST_ENDED_WITH(gemmsmith_factor_options, tolerance);
GEMMSMITH_FIRST_ENDED_WITH(gemmsmith_memory_use, allocations);
GEMMSMITH_FIRST_ENDED_WITH(gemmsmith_search_dimension, reserved);
GEMMSMITH_FIRST_ENDED_WITH(gemmsmith_search_options, start_count);
// NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression)
#undef GEMMSMITH_FIRST_ENDED_WITH

/// What an earlier version's struct lacks is zero. A later version's may be longer, as long as it
/// leaves at zero what this version does not know.
template <class Struct>
Struct sized(const Struct* given, std::string_view name) {
  if (given == nullptr) core::refuse("{} is null", name);
  // Only its bytes are touched, since it may be shorter than its type.
  const auto* const start = reinterpret_cast<const unsigned char*>(given);
  std::size_t size = 0;
  std::memcpy(&size, start, sizeof size);
  if (size == sizeof(Struct)) return *given;
  if (size < first_size<Struct> || size > largest_struct) {
    core::refuse("{}'s struct_size is {}, but should be {}: start from a constructor in its header",
                 name, size, sizeof(Struct));
  }
  const std::size_t known = std::min(size, sizeof(Struct));
  if (std::any_of(start + known, start + size, std::identity{})) {
    core::fail(Status::unsupported, "{} uses a feature of a later gemmsmith than {}", name,
               gemmsmith_version());
  }
  Struct whole{};
  std::memcpy(&whole, start, known);
  return whole;
}

inline void check_reserved(std::int32_t reserved, std::string_view name) {
  if (reserved == 0) return;
  core::fail(Status::unsupported, "{}'s reserved is {}, but must be 0 for gemmsmith {}", name,
             reserved, gemmsmith_version());
}

} // namespace gemmsmith::api
