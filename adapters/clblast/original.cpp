#include "adapters/clblast/original.hpp"

#include <dlfcn.h>

namespace gemmsmith::adapters {

void* find_original(void* own, IfAbsent if_absent) {
  Dl_info symbol{};
  if (::dladdr(own, &symbol) == 0 || symbol.dli_sname == nullptr) return nullptr;
  if (void* const next = ::dlsym(RTLD_NEXT, symbol.dli_sname)) return next;

  // Python loads it out of RTLD_NEXT's sight, and a linker drops it if a program calls only GEMM.
  const int mode = RTLD_LAZY | RTLD_NODELETE | (if_absent == IfAbsent::load ? 0 : RTLD_NOLOAD);
  void* const library = ::dlopen("libclblast.so.1", mode);
  if (library == nullptr) return nullptr;
  void* const found = ::dlsym(library, symbol.dli_sname);
  ::dlclose(library);
  return found;
}

} // namespace gemmsmith::adapters
