// What a failure midway must tell the caller.
#pragma once

#include "execute/call.hpp"

#include <functional>
#include <memory>
#include <vector>

namespace gemmsmith::execute {

/// That of `cause`, but never the one that says that nothing was written.
inline Status status_after_a_write(const Error& cause) {
  return cause.status() == Status::invalid_argument ? Status::device_error : cause.status();
}

/// A failure after the output has changed, when no other plan can take over.
class PartlyDone : public Error {
 public:
  PartlyDone(const Error& cause, const std::vector<core::Block>& done, const Call& call);

  [[nodiscard]] const Error& cause() const { return cause_; }
  [[nodiscard]] const std::vector<core::Block>& done() const { return *done_; }

 private:
  Error cause_;
  std::shared_ptr<const std::vector<core::Block>> done_; // shared, so that copying cannot throw
};

/// The parts of a call that have been queued or stored so far.
class Progress {
 public:
  void add(core::Block block);
  void add(const Progress& other);

  /// Adds what a pass over `block` of `call` has changed in the output: with a carry, nothing until
  /// the last.
  void add_pass(const core::Block& block, const Call& call);

  /// Adds the passes that were `done` of the call that computes `block`.
  void add_within(const core::Block& block, const std::vector<core::Block>& done, const Call& call);

  [[nodiscard]] bool is_empty() const { return done_.empty(); }

  /// Throws a plain Error if nothing is done, else PartlyDone.
  [[noreturn]] void fail(const Error& cause, const Call& call) const;

 private:
  std::vector<core::Block> done_;
};

/// Has `compute` queue each panel of the result, with all of k. A failure says which are done.
void in_panels(const Call& call, const core::Shape& panel,
               const std::function<void(const Call&)>& compute);

} // namespace gemmsmith::execute
