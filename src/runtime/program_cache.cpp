#include "runtime/program_cache.hpp"

#include "core/log.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "runtime/sha256.hpp"

#include <array>
#include <mutex>
#include <utility>

namespace gemmsmith::runtime {
namespace {

bool is_pocl(const core::DeviceTraits& device) {
  return device.platform == "Portable Computing Language";
}

// PoCL aborts if, while a kernel runs, one with the same text and options is launched over a larger
// grid, or in versions 4 and 5 asked for its binary. An option that no kernel reads tells them
// apart.

ProgramSource for_device(ProgramSource source, const core::DeviceTraits& device) {
  if (is_pocl(device)) source.options += fmt::format(" -DUNUSED_UNITS={}", device.compute_units);
  return source;
}

std::string options_of_one_build(const ProgramSource& source, const core::DeviceTraits& device) {
  static std::atomic<int> builds = 0;
  const auto has_version = [&](std::string_view start) { return device.driver.starts_with(start); };
  if (!is_pocl(device) || !(has_version("4.") || has_version("5."))) return source.options;
  return fmt::format("{} -DUNUSED_BUILD={:.12}_{}", source.options, program_key(source, device),
                     builds++);
}

/// The program's binary for `device`, or nothing. A caller's context may hold other devices too.
std::string binary_of(const cl::Program& program, const cl::Device& device) {
  std::vector<cl::Device> devices;
  cl::Program::Binaries binaries;
  if (program.getInfo(CL_PROGRAM_DEVICES, &devices) != CL_SUCCESS ||
      program.getInfo(CL_PROGRAM_BINARIES, &binaries) != CL_SUCCESS) {
    return {};
  }
  for (std::size_t i = 0; i < std::min(devices.size(), binaries.size()); ++i) {
    // In the place of a sub-device, PoCL lists the whole.
    if (devices[i]() == device() || devices.size() == 1)
      return {binaries[i].begin(), binaries[i].end()};
  }
  return {};
}

void build(const cl::Program& program, const cl::Device& device, const std::string& options) {
  if (const cl_int status = program.build(std::vector{device}, options.c_str());
      status != CL_SUCCESS) {
    // That is no fault of the program's.
    if (status == CL_OUT_OF_HOST_MEMORY) fail_with(status, "compiling");
    const std::string log = program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device);
    const std::string message =
        fmt::format("compiling failed (OpenCL status {}): {:.2000}", status, core::trimmed(log));
    if (status == CL_BUILD_PROGRAM_FAILURE) throw CompileError(Status::device_error, message);
    throw Error(Status::device_error, message);
  }
}

cl::Program from_binary(const Queue& queue, const std::string& binary, const std::string& options) {
  cl_int status = CL_SUCCESS;
  cl::Program program(queue.context, {queue.device.handle}, {{binary.begin(), binary.end()}},
                      nullptr, &status);
  check(status, "loading a binary");
  build(program, queue.device.handle, options);
  return program;
}

std::string with_edits(std::string binary, const std::vector<core::Edit>& edits) {
  for (const core::Edit& edit : edits) {
    auto changed = core::edited(binary, edit);
    if (!changed) core::fail(Status::device_error, "the driver's binary has no '{}'", edit.from);
    binary = std::move(*changed);
  }
  return binary;
}

/// Shared by the whole process, so that contexts that want one program at once compile it once.
std::mutex& build_mutex(const std::string& key) {
  static std::array<std::mutex, 64> mutexes;
  return mutexes.at(std::hash<std::string>{}(key) % mutexes.size());
}

} // namespace

std::string program_key(const ProgramSource& source, const core::DeviceTraits& device) {
  std::string parts;
  for (const std::string* part : {&source.text, &source.options, &device.name, &device.version,
                                  &device.driver, &device.platform, &device.platform_version}) {
    parts += fmt::format("{}:{}", part->size(), *part);
  }
  for (const auto& [from, to] : source.edits) {
    parts += fmt::format("{}:{}{}:{}", from.size(), from, to.size(), to);
  }
  return sha256(parts);
}

ProgramCache::ProgramCache(Queue queue, DiskCache disk)
    : queue_(std::move(queue)), disk_(std::move(disk)) {}

cl::Program ProgramCache::get(const ProgramSource& portable, const Rehearsal& rehearse) {
  const ProgramSource source = for_device(portable, queue_.device.traits);
  const std::string key = program_key(source, queue_.device.traits);
  if (const auto known = memory_.find(key)) return *known;

  const core::Stopwatch building;
  const std::scoped_lock lock(build_mutex(key));
  if (const auto built_meanwhile = memory_.find(key)) return *built_meanwhile;
  cl::Program program = load(key, source.options);
  if (program() == nullptr) {
    program = compile(source, rehearse);
    const std::string binary = binary_of(program, queue_.device.handle);
    if (!binary.empty()) disk_.store(key, binary);
  }
  memory_.put(key, std::make_shared<const cl::Program>(program));
  seconds_building_ += building.seconds();
  return program;
}

cl::Program ProgramCache::load(const std::string& key, const std::string& options) const {
  const auto binary = disk_.load(key);
  if (!binary) return {};
  try {
    cl::Program program = from_binary(queue_, *binary, options);
    core::log_info(fmt::format("loaded program {:.12} from the cache", key));
    return program;
  } catch (const Error&) {
    return {};
  }
}

cl::Program ProgramCache::compile(const ProgramSource& source, const Rehearsal& rehearse) const {
  const core::Stopwatch compiling;
  cl_int status = CL_SUCCESS;
  cl::Program program(queue_.context, source.text, /*build=*/false, &status);
  check(status, "creating a program");
  build(program, queue_.device.handle, options_of_one_build(source, queue_.device.traits));
  if (!source.edits.empty()) {
    const std::string binary = with_edits(binary_of(program, queue_.device.handle), source.edits);
    program = from_binary(queue_, binary, source.options);
  }
  // It finishes compiling at the first launch.
  if (is_pocl(queue_.device.traits)) {
    // Not on the caller's queue, which may be waiting for something that follows this call.
    const Queue aside = sibling_queue(queue_);
    rehearse(program, aside);
    check(aside.commands.finish(), "a first launch");
  }
  core::log_info(fmt::format("compiled a program in {:.2f} s", compiling.seconds()));
  return program;
}

} // namespace gemmsmith::runtime
