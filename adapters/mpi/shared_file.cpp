#include "adapters/mpi/shared_file.hpp"

#include "adapters/mpi/world.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

#include <array>
#include <cerrno>
#include <system_error>

namespace gemmsmith::mpi {
namespace {

constexpr Index most_slab_elements = Index{1} << 21U;

Range clipped(Index first, Index count, const Cyclic& axis) {
  return {.first = first, .count = std::clamp<Index>(axis.count() - first, 0, count)};
}

/// Of a whole axis of `item`s, those that `range` names. Its extent is still the whole axis's.
/// It frees `item`.
MPI_Datatype selection(const Cyclic& axis, const Range& range, MPI_Datatype item) {
  std::vector<int> starts, lengths;
  for (Index at = range.first, end = range.first + range.count; at < end; at += lengths.back()) {
    starts.push_back(static_cast<int>(axis.global(at)));
    lengths.push_back(static_cast<int>(std::min(axis.block - at % axis.block, end - at)));
  }
  MPI_Aint item_start = 0, item_extent = 0;
  MPI_Type_get_extent(item, &item_start, &item_extent);
  MPI_Datatype runs = MPI_DATATYPE_NULL, whole = MPI_DATATYPE_NULL;
  MPI_Type_indexed(static_cast<int>(starts.size()), lengths.data(), starts.data(), item, &runs);
  MPI_Type_create_resized(runs, 0, axis.extent * item_extent, &whole);
  MPI_Type_free(&runs);
  MPI_Type_free(&item);
  return whole;
}

} // namespace

void for_each_slab(const Placement& placement, const std::function<void(const Slab&)>& visit) {
  const Cyclic &lines = placement.lines, &places = placement.places;
  if (places.extent == 0) return;
  const Index width = std::min(places.largest_count(), most_slab_elements);
  const Index height = most_slab_elements / width;
  for (Index line = 0; line < lines.largest_count(); line += height) {
    for (Index place = 0; place < places.largest_count(); place += width) {
      Slab slab{.lines = clipped(line, height, lines), .places = clipped(place, width, places)};
      if (slab.lines.count == 0 || slab.places.count == 0) slab = {};
      together([&] { visit(slab); });
    }
  }
}

SharedFile::SharedFile(const std::string& path, Access access, const std::string& name)
    : access_(access),
      failure_((access == Access::read ? "cannot read " : "cannot write ") + name) {
  const bool reads = access == Access::read;
  // Unlike MPI's, this open says why it fails, and leaves no other rank waiting.
  together([&] {
    own_.reset(std::fopen(path.c_str(), reads ? "re" : "r+e"));
    if (own_) return;
    const int error = errno;
    core::fail(Status::system_error, "{}: {}{}", failure_, std::generic_category().message(error),
               error == ENOENT ? "; do all machines share its folder?" : "");
  });
  together([&] {
    // ROMIO takes whatever precedes a colon for the name of a file system.
    const std::string plain_path =
        core::contains(path, ":") ? fmt::format("/proc/self/fd/{}", ::fileno(own_.get())) : path;
    check(MPI_File_open(MPI_COMM_WORLD, plain_path.c_str(), reads ? MPI_MODE_RDONLY : MPI_MODE_RDWR,
                        MPI_INFO_NULL, &file_));
  });
}

void SharedFile::read(const Placement& placement, const Slab& slab, std::byte* values) {
  const int bytes = view(placement, slab);
  check(MPI_File_read_all(file_, values, bytes, MPI_BYTE, MPI_STATUS_IGNORE));
}

void SharedFile::write(const Placement& placement, const Slab& slab, const std::byte* values) {
  const int bytes = view(placement, slab);
  check(MPI_File_write_all(file_, values, bytes, MPI_BYTE, MPI_STATUS_IGNORE));
}

void SharedFile::close() {
  if (access_ == Access::write) together([this] { check(MPI_File_sync(file_)); });
  together([this] { check(MPI_File_close(&file_)); });
}

int SharedFile::view(const Placement& placement, const Slab& slab) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(placement.element_size, MPI_BYTE, &type);
  const Index count = slab.lines.count * slab.places.count;
  // A view may not be empty, though what is moved through it may.
  if (count > 0)
    type = selection(placement.lines, slab.lines, selection(placement.places, slab.places, type));
  MPI_Type_commit(&type);
  const int code =
      MPI_File_set_view(file_, placement.start, MPI_BYTE, type, "native", MPI_INFO_NULL);
  MPI_Type_free(&type);
  check(code);
  return static_cast<int>(count * placement.element_size);
}

void SharedFile::check(int code) const {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> cause{};
  int length = 0;
  MPI_Error_string(code, cause.data(), &length);
  core::fail(Status::system_error, "{}: {}", failure_, cause.data());
}

} // namespace gemmsmith::mpi
