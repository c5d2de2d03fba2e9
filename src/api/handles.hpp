// What lies behind the opaque handles of gemmsmith.h.
#pragma once

#include "execute/engine.hpp"

struct gemmsmith_context {
  gemmsmith::execute::Engine engine;
};

struct gemmsmith_result {
  gemmsmith::execute::Completion completion;
  cl::CommandQueue queue;
};
