#include "runtime/sha256.hpp"

#include "core/error.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>

namespace gemmsmith::runtime {

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, sha256_digits / 2> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    core::fail(Status::system_error, "libcrypto could not compute a SHA-256 hash");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

} // namespace gemmsmith::runtime
