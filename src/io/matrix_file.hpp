// Reading and writing matrices by file name. Errors and notices begin with that name.
#pragma once

#include "core/error.hpp"
#include "io/matrix.hpp"

#include <functional>
#include <optional>
#include <string_view>

namespace gemmsmith::io {

/// `source` is a .npy file, a text file, or FILE.safetensors:NAME. `decimal` is for text.
Matrix read_matrix(const std::string& source, std::optional<char> decimal, Notices& notices);

/// Refuses a name that write_matrix could not write to, before the work of making the matrix.
void check_output_name(const std::string& path);

/// Whether a file of this name can hold elements of `type`: .npy has no bf16.
bool can_hold(const std::string& path, Type type);

/// Refuses what a file of this name cannot hold: only .npy has stacks.
void check_output(const std::string& path, const Matrix& matrix);

/// As .npy or .csv, by the name. The file lands whole or not at all.
void write_matrix(const std::string& path, const Matrix& matrix);

/// Hands CSV to `write` in pieces. Numbers have the fewest digits that read back exactly, as
/// f32 if they are narrower, and complex ones are as in 1+2j. A blank line parts a stack's
/// matrices.
void write_csv(const Matrix& matrix, const std::function<void(std::string_view)>& write);

/// The result of `read`, with `name` put in front of any error.
template <class Read>
auto about_file(std::string_view name, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    core::fail(error.status(), "{}: {}", name, error.what());
  }
}

} // namespace gemmsmith::io
