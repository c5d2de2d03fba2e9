#include "io/matrix_file.hpp"

#include "core/text.hpp"
#include "io/input_file.hpp"
#include "io/npy.hpp"
#include "io/safetensors.hpp"
#include "io/text_matrix.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <iterator>
#include <utility>

namespace gemmsmith::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t csv_piece_bytes = std::size_t{1} << 20U;

bool has_extension(std::string_view path, std::string_view extension) {
  return core::lower_case(path).ends_with(extension);
}

Matrix read_source(const std::string& source, std::optional<char> decimal,
                   const Workspace& workspace, Notices& notices) {
  constexpr std::string_view safetensors = ".safetensors";
  const std::size_t extension = core::lower_case(source).find(std::string(safetensors) + ':');
  std::error_code unknown;
  if (extension != std::string::npos && !fs::exists(source, unknown)) {
    const std::size_t colon = extension + safetensors.size();
    return parse_safetensors(InputFile(source.substr(0, colon)).storage(), source.substr(colon + 1),
                             workspace, notices);
  }

  const InputFile file(source);
  const std::string_view bytes = file.bytes();
  if (bytes.empty()) core::refuse("it is empty");
  if (has_extension(source, safetensors))
    return parse_safetensors(file.storage(), "", workspace, notices);
  if (bytes.starts_with("PK\3\4")) {
    core::refuse(
        "it is a ZIP archive, as .npz, .xlsx and .pt are; save one matrix as .npy or .csv");
  }
  if (bytes.starts_with(npy_magic) || has_extension(source, ".npy"))
    return parse_npy(file.storage(), workspace, notices);
  Matrix matrix = parse_text_matrix(bytes, decimal, notices);
  matrix.is_text = true;
  return matrix;
}

void append_number(std::string& text, Type type, std::complex<double> value) {
  core::with_real(core::types_for(type).sum, [&]<class Real>(Real) {
    fmt::format_to(std::back_inserter(text), "{}", static_cast<Real>(value.real()));
    if (!core::is_complex(type)) return;
    fmt::format_to(std::back_inserter(text), "{:+}j", static_cast<Real>(value.imag()));
  });
}

} // namespace

Matrix read_matrix(const std::string& source, std::optional<char> decimal,
                   const Workspace& workspace, Notices& notices) {
  Notices own;
  Matrix matrix = about_file(source, [&] { return read_source(source, decimal, workspace, own); });
  for (const std::string& notice : own) notices.push_back(fmt::format("{}: {}", source, notice));
  return matrix;
}

bool can_hold(const std::string& path, Type type) {
  return type != Type::bf16 || !has_extension(path, ".npy");
}

fs::path checked_output_name(const std::string& path) {
  if (!has_extension(path, ".npy") && !has_extension(path, ".csv")) {
    core::refuse("{}: the output's name must end in .npy or .csv", path);
  }
  std::error_code unknown;
  const fs::path folder = fs::path(path).parent_path();
  if (!folder.empty() && !fs::is_directory(folder, unknown)) {
    core::refuse("{}: there is no folder {}", path, folder.string());
  }
  if (fs::exists(path, unknown) && !fs::is_regular_file(path, unknown)) {
    core::refuse("{}: it exists and is not a regular file", path);
  }
  return path;
}

OutputFile::OutputFile(const std::string& path) : path_(path), file_(checked_output_name(path)) {}

std::string OutputFile::folder() const {
  const fs::path folder = file_.unfinished().parent_path();
  return folder.empty() ? "." : folder.string();
}

Matrix OutputFile::make_array(Type type, const Sizes& shape) {
  if (!can_hold(path_, type)) core::refuse("{}: .npy has no bf16", path_);
  if (!has_extension(path_, ".npy")) {
    if (shape.size() <= 2) return io::make_array(type, shape, folder());
    core::refuse("{}: a .csv file holds one matrix, not an array of shape {}; write a .npy", path_,
                 to_string(shape));
  }
  const std::string header = npy_header(type, shape);
  const Index size = byte_size(type, shape), file_size = std::ssize(header) + size;
  reserve(file_.descriptor(), file_size, path_);
  file_.write(header);
  if (size > most_bytes_in_memory) mapped_ = map_for_writing(file_.descriptor(), file_size, path_);
  return array_in(mapped_ ? mapped_->after(header.size()) : in_memory(size), type, shape);
}

void OutputFile::commit(const Matrix& matrix, const Progress& progress) {
  if (mapped_) {
    flush(*mapped_, path_, progress);
  } else if (has_extension(path_, ".npy")) {
    file_.write(matrix.values.text());
  } else {
    write_csv(matrix, [this](std::string_view piece) { file_.write(piece); }, progress);
  }
  file_.commit();
  progress(1);
}

void write_csv(const Matrix& matrix, const std::function<void(std::string_view)>& write,
               const Progress& progress) {
  core::Layout layout = matrix.layout;
  const Index count = element_count(matrix);
  Index done = 0;
  std::string piece;
  for (; layout.offset < count; layout.offset += layout.rows * layout.cols) {
    if (layout.offset > 0) piece += '\n';
    for (Index row = 0; row < layout.rows; ++row) {
      for (Index col = 0; col < layout.cols; ++col) {
        append_number(piece, matrix.type, value_at(matrix, core::position(layout, row, col)));
        piece += col + 1 < layout.cols ? ',' : '\n';
        ++done;
        if (piece.size() >= csv_piece_bytes) {
          write(piece);
          piece.clear();
          progress(static_cast<double>(done) / static_cast<double>(count));
        }
      }
    }
  }
  write(piece);
}

} // namespace gemmsmith::io
