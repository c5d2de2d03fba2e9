// What lies behind the opaque handles of gemmsmith.h.
#pragma once

#include "execute/team.hpp"

struct gemmsmith_context {
  gemmsmith::execute::Team team;
  gemmsmith::execute::Engine& engine = team.engine(); ///< the first device's
  /// For results to share. A reference of their own would cost a flush at each release.
  std::shared_ptr<const cl::CommandQueue> queue;
};

struct gemmsmith_operand {
  gemmsmith::execute::PreparedOperand prepared;
};

struct gemmsmith_result {
  gemmsmith::execute::Completion completion;
  std::shared_ptr<const cl::CommandQueue> queue;
};
