#pragma once

#include "core/arithmetic.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace gemmsmith::test {

/// Inside a property: a number from `least` to `most`, whatever rapidcheck's present size.
inline core::Index between(core::Index least, core::Index most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

} // namespace gemmsmith::test
