#pragma once

#include "execute/streaming/job.hpp"

namespace gemmsmith::execute {

/// One validated product that has operands on the host.
class ProductJob final : public Job {
 public:
  explicit ProductJob(const Call& call);

  [[nodiscard]] const Call& call() const override { return call_; }
  [[nodiscard]] core::Block whole() const override;
  std::optional<plan::Tiling> tiling(const core::Block& region,
                                     std::span<plan::Member> members) override;
  std::unique_ptr<Feed> feed(const core::Block& region, const plan::Tiling& tiling,
                             const plan::Route& route, Station& station, const plan::Member& member,
                             CopyThreads& threads) override;
  void note_stored(const core::Block& region) override;

  /// Throws a plain Error if nothing is done, else PartlyDone.
  [[noreturn]] void fail(const Error& cause);

 private:
  Call call_;
  Progress stored_;
  /// The passes of an unfinished tile that went straight to the output, for each feed.
  std::list<Progress> unfinished_;
};

} // namespace gemmsmith::execute
