#include "adapters/blas/host_blas.hpp"

#include <dlfcn.h>
#include <limits>
#include <link.h>
#include <span>
#include <string>
#include <vector>

namespace gemmsmith::blas {
namespace {

/// The code of a loaded file.
struct Segment {
  std::string file;
  std::uintptr_t begin, end;
};

std::vector<Segment> loaded_code() {
  std::vector<Segment> segments;
  const auto add = [](dl_phdr_info* object, std::size_t, void* list) {
    for (const auto& header : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
      if (header.p_type != PT_LOAD || (header.p_flags & PF_X) == 0) continue;
      const std::uintptr_t begin = object->dlpi_addr + header.p_vaddr;
      static_cast<std::vector<Segment>*>(list)->push_back(
          {.file = object->dlpi_name, .begin = begin, .end = begin + header.p_memsz});
    }
    return 0;
  };
  dl_iterate_phdr(add, &segments);
  return segments;
}

Dl_info file_of(const void* address) {
  Dl_info info{};
  dladdr(address, &info);
  return info;
}

/// Null for this library's own, which a module that links it has first in its scope.
void* unless_ours(void* function) {
  static const char marker = 0;
  return function != nullptr && file_of(function).dli_fbase != file_of(&marker).dli_fbase ? function
                                                                                          : nullptr;
}

/// In a file or its dependencies, which then stay loaded for as long as the answer is remembered.
void* find_from(const char* file, const char* name, int flags = RTLD_NOLOAD) {
  void* const handle = dlopen(file, RTLD_LAZY | flags);
  if (handle == nullptr) return nullptr;
  void* const function = unless_ours(dlsym(handle, name));
  if (function == nullptr) dlclose(handle);
  return function;
}

void* find_anywhere(std::span<const Segment> segments, const char* name) {
  // A tail call, or a call through a pointer, hides the module that was linked to the BLAS.
  for (const Segment& segment : segments) {
    if (void* const function = find_from(segment.file.c_str(), name)) return function;
  }
  // The linker drops the BLAS of a program that takes all that it needs from this library.
  for (const char* const file : {"libblas.so.3", "libopenblas.so.0", "libcblas.so.3"}) {
    if (void* const function = find_from(file, name, RTLD_LOCAL)) return function;
  }
  return nullptr;
}

} // namespace

void* HostRoutine::bind(std::uintptr_t caller) {
  // The loader's own order: the global scope, and then the caller's.
  Binding binding{.begin = 0,
                  .end = std::numeric_limits<std::uintptr_t>::max(),
                  .function = dlsym(RTLD_NEXT, name_),
                  .earlier = latest_.load()};
  if (binding.function != nullptr) {
    dlopen(file_of(binding.function).dli_fname, RTLD_LAZY | RTLD_NOLOAD); // so that it stays
  } else {
    // For code that was compiled at run time, and is in no file.
    constexpr std::uintptr_t page = 4096;
    binding.begin = caller / page * page;
    binding.end = binding.begin + page;

    const std::vector<Segment> segments = loaded_code();
    for (const auto& [file, begin, end] : segments) {
      if (caller < begin || caller >= end) continue;
      binding.begin = begin;
      binding.end = end;
      binding.function = find_from(file.c_str(), name_);
    }
    if (binding.function == nullptr) binding.function = find_anywhere(segments, name_);
    dlerror(); // or the program would take a miss here for an error of its own
  }
  auto* const kept = new Binding{binding};
  while (!latest_.compare_exchange_weak(kept->earlier, kept)) {
  }
  return binding.function;
}

} // namespace gemmsmith::blas
