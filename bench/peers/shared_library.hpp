#pragma once

#include "core/error.hpp"

#include <dlfcn.h>

#include <initializer_list>

namespace gemmsmith::bench {

/// A peer's library, found at run time so that neither building nor running gemmsmith needs it.
/// It is never unloaded: peers leave threads behind.
class SharedLibrary {
 public:
  /// The first of `names` that loads. With none, Status::unsupported.
  SharedLibrary(std::initializer_list<const char*> names) {
    for (const char* name : names) {
      handle_ = ::dlopen(name, RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
    }
    core::fail(Status::unsupported, "{} is not installed", *names.begin());
  }

  template <class Signature>
  [[nodiscard]] Signature* function(const char* name) const {
    void* const symbol = ::dlsym(handle_, name);
    if (symbol == nullptr) core::fail(Status::unsupported, "this version has no {}", name);
    return reinterpret_cast<Signature*>(symbol);
  }

 private:
  void* handle_ = nullptr;
};

} // namespace gemmsmith::bench
