// The functions of CLBlast that this library hides. Only its C++ ones are of use: its C functions
// call those by name, and so would come back here.
#pragma once

namespace gemmsmith::adapters {

enum class IfAbsent { load, give_up };

/// The address of what CLBlast exports by the name of this library's function `own`, or null.
void* find_original(void* own, IfAbsent if_absent);

template <class Function>
Function* original_of(Function* own, IfAbsent if_absent = IfAbsent::load) {
  return reinterpret_cast<Function*>(find_original(reinterpret_cast<void*>(own), if_absent));
}

} // namespace gemmsmith::adapters
