// Reading and writing matrices by file name. Errors and notices begin with that name.
#pragma once

#include "core/atomic_file.hpp"
#include "core/error.hpp"
#include "io/matrix.hpp"

#include <functional>
#include <optional>
#include <string_view>

namespace gemmsmith::io {

/// `source` is a .npy file, a text file, or FILE.safetensors:NAME. `decimal` is for text.
Matrix read_matrix(const std::string& source, std::optional<char> decimal,
                   const Workspace& workspace, Notices& notices);

/// Whether a file of this name can hold elements of `type`: .npy has no bf16.
bool can_hold(const std::string& path, Type type);

/// Refuses a name that is not .npy or .csv, or where no regular file can be.
std::filesystem::path checked_output_name(const std::string& path);

/// A .npy or .csv file, by its name, that lands whole or not at all.
class OutputFile {
 public:
  /// Refuses a name that cannot be written to, before the work of making the matrix.
  explicit OutputFile(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// See core::AtomicFile.
  [[nodiscard]] std::string unfinished() const { return file_.unfinished(); }
  [[nodiscard]] std::string folder() const;

  /// The one array that the file will hold, for the caller to fill. A .npy file takes its space
  /// now, and a large array lies in the file itself. Refuses what the format cannot hold.
  Matrix make_array(Type type, const Sizes& shape);

  /// `matrix` is that array.
  void commit(const Matrix& matrix, const Progress& progress);

 private:
  std::string path_;
  core::AtomicFile file_;
  std::optional<Storage> mapped_;
};

/// Hands CSV to `write` in pieces. Numbers have the fewest digits that read back exactly, as
/// f32 if they are narrower, and complex ones are as in 1+2j. A blank line parts a stack's
/// matrices.
void write_csv(
    const Matrix& matrix, const std::function<void(std::string_view)>& write,
    const Progress& progress = [](double) {});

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
