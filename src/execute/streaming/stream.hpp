#pragma once

#include "execute/streaming/job.hpp"
#include "execute/streaming/progress_meter.hpp"

namespace gemmsmith::execute {

/// A context's devices, and how they share work.
struct Crew {
  std::vector<std::unique_ptr<Station>> stations;
  std::vector<double> shares; ///< one for each under a fixed split, else none
  CopyThreads copy_threads;
};

/// The part of one call that has operands on the host, from start to end. Whatever a device leaves
/// undone is tried again with smaller panels, or on the others.
class Stream {
 public:
  /// `work` is that of all the products that it will be given, as work_of() counts it.
  Stream(Crew& crew, const ProgressHandler& handler, double work);

  static double work_of(const Series& series);

  /// Both return finished. This one throws PartlyDone if it fails midway.
  void run(const Call& call, Tally& tally);
  void run(const Series& series, Outcome& outcome);

  /// Tells the caller that it is done, and adds each device's part to `completion`.
  void finish(Completion& completion) const;

 private:
  /// A device's part in this call.
  struct Part {
    /// What it has had to give up.
    std::optional<Index> staging_bytes{};
    bool must_copy = false, is_out = false;
    int retries = 0;

    double work = 0;
    std::string summary{};
  };

  void run_product(const Call& call, double work, Tally& tally);

  /// Gives the regions that have no tiling.
  std::vector<core::Block> run(Job& job, double work, Tally& tally);

  /// One round. Gives what it left undone, or nothing if the region has no tiling.
  std::optional<std::vector<core::Block>> attempt(Job& job, const core::Block& region,
                                                  double work_per_element, Tally& tally);

  /// The numbers of those that can compute the job and are still at it.
  [[nodiscard]] std::vector<std::size_t> devices_for(const Call& call) const;
  [[nodiscard]] std::vector<plan::Member> members_for(const Call& call,
                                                      std::span<const std::size_t> devices) const;

  /// Changes what the device does next, so that it does not fail in that way again.
  void learn_from(const std::exception_ptr& failure, std::size_t device, Index slot_bytes,
                  bool has_run);

  Crew* crew_;
  ProgressMeter meter_;
  double work_, work_done_ = 0;
  std::vector<Part> parts_;
  std::optional<Error> latest_failure_;
  std::string tiling_; ///< the first that had several passes, for people
};

} // namespace gemmsmith::execute
