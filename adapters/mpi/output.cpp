#include "adapters/mpi/output.hpp"

#include "adapters/mpi/shared_file.hpp"
#include "adapters/mpi/signals.hpp"
#include "adapters/mpi/world.hpp"
#include "core/text.hpp"
#include "io/matrix_file.hpp"
#include "io/npy.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace gemmsmith::mpi {
namespace {

namespace fs = std::filesystem;

io::Sizes shape_of(const Part& part) { return {part.rows.extent, part.cols.extent}; }

/// A file that has no name yet must keep its own free, for when it lands.
std::string name_to_share(const core::AtomicFile& file) {
  return fs::absolute(file.unfinished()).string() +
         (fs::exists(file.unfinished()) ? "" : "-shared");
}

/// Whether the file now has that name.
bool give_name(const core::AtomicFile& file, const std::string& name) {
  const std::string open_file = fmt::format("/proc/self/fd/{}", file.descriptor());
  return fs::exists(name) ||
         ::linkat(AT_FDCWD, open_file.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

} // namespace

Output::Output(std::string path, const Part& part)
    : path_(std::move(path)), header_(io::npy_header(part.type, shape_of(part))) {
  on_first_rank([this] {
    if (!core::lower_case(path_).ends_with(".npy"))
      core::refuse("{}: the output's name must end in .npy", path_);
    file_ = std::make_unique<core::AtomicFile>(io::checked_output_name(path_));
    unfinished_ = name_to_share(*file_);
  });
  unfinished_ = broadcast(unfinished_);
  remove_on_interrupt(unfinished_);
  on_first_rank([&] {
    const Index bytes = io::byte_size(part.type, shape_of(part));
    io::reserve(file_->descriptor(), std::ssize(header_) + bytes, path_);
    file_->write(header_);
    // Ranks on other machines will write to the same page.
    ::fsync(file_->descriptor());
  });
}

Output::~Output() {
  if (file_) remove_unfinished_file();
}

void Output::commit(const Part& part) {
  remove_on_interrupt(unfinished_); // in place of the driver's handlers
  // As late as this, so that a job that is killed while it multiplies leaves nothing.
  on_first_rank([this] {
    if (give_name(*file_, unfinished_)) return;
    const std::string cause = std::generic_category().message(errno);
    core::fail(Status::system_error, "cannot write {}: {}", path_, cause);
  });
  SharedFile shared(unfinished_, SharedFile::Access::write, path_);
  const Placement placement{.start = std::ssize(header_),
                            .element_size = core::size_of(part.type),
                            .lines = part.rows,
                            .places = part.cols};
  for_each_slab(placement, [&](const Slab& slab) {
    shared.write(placement, slab,
                 part.values.data() + part.offset_of(slab.lines.first, slab.places.first));
  });
  shared.close();
  on_first_rank([this] { file_->commit(); });
}

} // namespace gemmsmith::mpi
