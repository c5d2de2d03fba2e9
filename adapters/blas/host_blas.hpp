// The BLAS that the program would have called, had this library not come first.
#pragma once

#include <atomic>
#include <cstdint>

namespace gemmsmith::blas {

/// One exported name. Each module of a program may have its own BLAS, as Python's do, so the answer
/// depends on who calls. It takes no lock, which lets a forked child ask too.
class HostRoutine {
 public:
  constexpr explicit HostRoutine(const char* name) : name_(name) {}

  /// For the code at the address `caller`. Null if there is none.
  void* find(const void* caller) {
    const auto address = reinterpret_cast<std::uintptr_t>(caller);
    for (const Binding* known = latest_.load(std::memory_order_acquire); known != nullptr;
         known = known->earlier) {
      if (address >= known->begin && address < known->end) return known->function;
    }
    return bind(address);
  }

 private:
  /// For the callers in a range of addresses. It is never freed.
  struct Binding {
    std::uintptr_t begin, end;
    void* function;
    const Binding* earlier;
  };

  void* bind(std::uintptr_t caller);

  const char* name_;
  std::atomic<const Binding*> latest_{nullptr};
};

} // namespace gemmsmith::blas
