#include "adapters/mpi/input.hpp"

#include "adapters/mpi/shared_file.hpp"
#include "adapters/mpi/world.hpp"
#include "io/matrix_file.hpp"
#include "io/npy.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <limits>

namespace gemmsmith::mpi {
namespace {

namespace fs = std::filesystem;
using core::refuse;

/// Fills in what the header says, and gives its bytes.
std::string read_header(Input& input) {
  std::error_code unknown;
  if (fs::exists(input.path, unknown) && !fs::is_regular_file(input.path, unknown))
    refuse("it is not a regular file");
  std::string header(io::longest_npy_header, '\0');
  std::ifstream file(input.path, std::ios::binary);
  if (!file.is_open() || file.read(header.data(), std::ssize(header)).bad())
    refuse("cannot be read: {}", std::generic_category().message(errno));
  header.resize(static_cast<std::size_t>(file.gcount()));

  std::string_view rest = header;
  input.array = io::take_npy_header(rest);
  header.resize(header.size() - rest.size());
  input.start = std::ssize(header);
  return header;
}

Index bytes_after_header(const Input& input) {
  return static_cast<Index>(fs::file_size(input.path)) - input.start;
}

void check_is_matrix(const Input& input) {
  const io::Sizes& shape = input.array.shape;
  if (shape.size() != 2) refuse("its shape is {}, but must have 2 sizes", io::to_string(shape));
  if (std::max(shape[0], shape[1]) > std::numeric_limits<int>::max())
    refuse("its shape is {}, past ScaLAPACK's limit of 2^31 - 1 a side", io::to_string(shape));
  io::check_complete(input.array, bytes_after_header(input));
}

void store_as_rows(const std::byte* from, const Slab& slab, Part& part) {
  std::copy_n(from, slab.lines.count * slab.places.count * core::size_of(part.type),
              part.values.begin() + part.offset_of(slab.lines.first, slab.places.first));
}

template <Index Size>
void store_as_cols(const std::byte* from, const Slab& slab, Part& part) {
  for (Index place = 0; place < slab.places.count; ++place) {
    std::byte* const to =
        part.values.data() + part.offset_of(slab.places.first + place, slab.lines.first);
    for (Index line = 0; line < slab.lines.count; ++line)
      std::memcpy(to + line * Size, from + (line * slab.places.count + place) * Size, Size);
  }
}

void store_as_cols(const std::byte* from, const Slab& slab, Part& part) {
  switch (core::size_of(part.type)) {
    case 4: store_as_cols<4>(from, slab, part); break;
    case 8: store_as_cols<8>(from, slab, part); break;
    default: store_as_cols<16>(from, slab, part);
  }
}

/// Collective.
void tell_first(const std::string& path, const io::Notices& notices) {
  const auto all = gather(notices.empty() ? "" : notices.front());
  const auto first = std::ranges::find_if_not(all, &std::string::empty);
  if (first != all.end() && own_rank() == 0) tell(path + ": " + *first);
}

} // namespace

Input open_input(const std::string& path, bool is_transposed) {
  Input input{.path = path, .is_transposed = is_transposed};
  std::string header;
  together([&] {
    io::about_file(path, [&] {
      header = read_header(input);
      check_is_matrix(input);
    });
  });
  together([&, first_header = broadcast(header)] {
    if (header != first_header) refuse("{}: it is not the file that rank 0 has by that name", path);
  });
  return input;
}

void read(const Input& input, Part& part) {
  const auto raw_array = [&input](Index count) {
    return io::RawArray{
        .encoding = input.array.encoding, .byte_order = input.array.byte_order, .shape = {count}};
  };
  // Transposing here costs no communication, which it would in PBLAS.
  const bool has_rows = input.array.column_major == input.is_transposed;
  const Placement placement{.start = input.start,
                            .element_size = static_cast<int>(io::byte_size(raw_array(1))),
                            .lines = has_rows ? part.rows : part.cols,
                            .places = has_rows ? part.cols : part.rows};
  SharedFile file(input.path, SharedFile::Access::read, input.path);
  io::Notices notices;
  for_each_slab(placement, [&](const Slab& slab) {
    const io::RawArray array = raw_array(slab.lines.count * slab.places.count);
    const io::Storage raw = io::in_memory(io::byte_size(array));
    file.read(placement, slab, raw.bytes.data());
    const io::Matrix decoded = io::about_file(input.path, [&] {
      return io::converted(io::decode(array, raw, {}, notices), part.type, {});
    });
    if (has_rows) {
      store_as_rows(decoded.values.bytes.data(), slab, part);
    } else {
      store_as_cols(decoded.values.bytes.data(), slab, part);
    }
  });
  file.close();
  // A collective read does not tell of having met the file's end.
  together([&] {
    if (bytes_after_header(input) < io::byte_size(input.array))
      core::fail(Status::system_error, "cannot read {}: it was cut short while in use", input.path);
  });
  tell_first(input.path, notices);
}

} // namespace gemmsmith::mpi
