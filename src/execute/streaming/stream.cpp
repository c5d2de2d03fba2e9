#include "execute/streaming/stream.hpp"

#include "core/log.hpp"
#include "execute/streaming/product_job.hpp"
#include "execute/streaming/round.hpp"
#include "execute/streaming/series_job.hpp"
#include "execute/streaming/windows.hpp"

#include <algorithm>

namespace gemmsmith::execute {
namespace {

using core::Block;

/// A device that is still short of memory after its slots were halved this often lacks something
/// else.
constexpr int most_retries = 4;

bool supports(const core::DeviceTraits& device, const Call& call) {
  return std::ranges::all_of(
      all_roles, [&](Role role) { return core::supports(device, element_type(call, role)); });
}

/// Empty for one that is a single pass.
std::string describe(const plan::Tiling& tiling, const Call& call) {
  const Index tiles = plan::tiles_down(tiling) * plan::tiles_across(tiling);
  if (call.batch.count > 1) {
    return tiles > 1 ? fmt::format("{} runs of {} products", tiles, tiling.tile_rows) : "";
  }
  Index depth = shape_of(call).k;
  for (const auto& route : tiling.routes) depth = route ? std::min(depth, route->depth) : depth;
  if (tiles == 1 && depth == shape_of(call).k) return "";
  return fmt::format("{} {} of {}", tiles, tiles == 1 ? "tile" : "tiles",
                     core::to_string({.m = tiling.tile_rows, .n = tiling.tile_cols, .k = depth}));
}

} // namespace

Stream::Stream(Crew& crew, const ProgressHandler& handler, double work)
    : crew_(&crew), meter_(handler), work_(work), parts_(crew.stations.size()) {}

double Stream::work_of(const Series& series) {
  core::Shape shape = shape_of(envelope_of(series));
  shape.k = std::max<Index>(shape.k, 1);
  return core::flops_of(shape) * static_cast<double>(count_of(series));
}

void Stream::run(const Call& call, Tally& tally) {
  run_product(call, work_of({.call = call}), tally);
}

void Stream::run(const Series& series, Outcome& outcome) {
  const double work = work_of(series);
  SeriesJob job(series, outcome);
  std::vector<Block> one_by_one{job.whole()};
  try {
    if (count_of(series) > 1) one_by_one = run(job, work, outcome.tally());
  } catch (const Error&) {
    job.note_unfinished_tiles();
    throw;
  }
  for (const auto& [start, size] : one_by_one) {
    for (Index index = start.m; index < start.m + size.m; ++index) {
      try {
        run_product(product_of(series, index), work / static_cast<double>(count_of(series)),
                    outcome.tally());
      } catch (const PartlyDone& partly) {
        fail_within(series, index, partly);
      }
      outcome.note_done(series, index, 1);
    }
  }
}

void Stream::finish(Completion& completion) const {
  meter_.finish();
  if (parts_.size() > 1) {
    completion.summary.clear();
    for (std::size_t device = 0; const Part& part : parts_) {
      const std::string& name = crew_->stations[device++]->device().name;
      completion.shares.push_back(part.work / work_done_);
      if (part.work == 0 || part.summary.empty()) continue;
      completion.summary +=
          fmt::format("{}{:.0f}% on {} by {}", completion.summary.empty() ? "" : "; ",
                      100 * completion.shares.back(), name, part.summary);
    }
  }
  if (!tiling_.empty() && completion.plan) {
    completion.summary = fmt::format("{}: {}", tiling_, summary_of(completion));
  }
}

void Stream::run_product(const Call& call, double work, Tally& tally) {
  ProductJob job(call);
  try {
    run(job, work, tally);
  } catch (const Error& error) {
    job.fail(error);
  }
}

std::vector<Block> Stream::run(Job& job, double work, Tally& tally) {
  const Block whole = job.whole();
  const double work_per_element = work / static_cast<double>(whole.size.m * whole.size.n);
  std::vector<Block> pending{whole}, untiled;
  while (!pending.empty()) {
    meter_.report(work_done_ / work_);
    const Block region = pending.back();
    pending.pop_back();
    if (const auto left = attempt(job, region, work_per_element, tally)) {
      pending.insert(pending.end(), left->begin(), left->end());
    } else {
      untiled.push_back(region);
    }
  }
  return untiled;
}

std::optional<std::vector<Block>> Stream::attempt(Job& job, const Block& region,
                                                  double work_per_element, Tally& tally) {
  const std::vector<std::size_t> devices = devices_for(job.call());
  std::vector<plan::Member> members = members_for(job.call(), devices);
  std::optional<plan::Tiling> tiling;
  try {
    if (devices.empty()) core::fail(Status::device_error, "no device is left");
    tiling = job.tiling(region, members);
  } catch (const Error& error) {
    throw Error(latest_failure_.value_or(error));
  }
  if (!tiling) return std::nullopt;

  std::vector<Station*> stations(devices.size());
  std::ranges::transform(devices, stations.begin(),
                         [this](std::size_t device) { return crew_->stations[device].get(); });
  Round round(job, region, *tiling, stations, members, crew_->copy_threads);
  std::exception_ptr interruption;
  try {
    round.run(
        [&](double weight) { meter_.report((work_done_ + weight * work_per_element) / work_); });
  } catch (...) {
    interruption = current_failure();
  }
  for (const Block& block : round.blocks(true)) job.note_stored(block);
  if (interruption) std::rethrow_exception(interruption);
  if (tiling_.empty() && round.has_run()) tiling_ = describe(*tiling, job.call());

  for (const Round::Report& report : round.reports()) {
    const std::size_t device = devices[report.member];
    if (report.has_spoilt_c) std::rethrow_exception(report.failure);
    if (report.failure) learn_from(report.failure, device, report.slot_bytes, round.has_run());
    if (report.elements_stored == 0) continue;
    tally.merge(report.tally);
    parts_[device].summary = summary_of(report.tally.completion());
    parts_[device].work += report.elements_stored * work_per_element;
    work_done_ += report.elements_stored * work_per_element;
  }
  return round.blocks(false);
}

std::vector<std::size_t> Stream::devices_for(const Call& call) const {
  std::vector<std::size_t> sound, suspect;
  for (std::size_t device = 0; device < (is_all_on_host(call) ? parts_.size() : 1); ++device) {
    const Station& station = *crew_->stations[device];
    if (parts_[device].is_out || !supports(station.device(), call)) continue;
    (station.has_failed() ? suspect : sound).push_back(device);
  }
  return sound.empty() ? suspect : sound;
}

std::vector<plan::Member> Stream::members_for(const Call& call,
                                              std::span<const std::size_t> devices) const {
  std::vector<plan::Member> members;
  members.reserve(devices.size());
  for (const std::size_t device : devices) {
    plan::Member& member =
        members.emplace_back(crew_->stations[device]->as_member(Station::kind_of(call)));
    member.staging_bytes = parts_[device].staging_bytes.value_or(member.staging_bytes);
    member.works_in_place = member.works_in_place && !parts_[device].must_copy;
    if (!crew_->shares.empty()) member.share = crew_->shares[device];
  }
  return members;
}

void Stream::learn_from(const std::exception_ptr& failure, std::size_t device, Index slot_bytes,
                        bool has_run) {
  Part& part = parts_[device];
  Station& station = *crew_->stations[device];
  const std::string& name = station.device().name;
  try {
    std::rethrow_exception(failure);
  } catch (const NotInPlace& error) {
    core::log_info(fmt::format("copying operands for {}, since {}", name, error.what()));
    part.must_copy = true;
  } catch (const Error& error) {
    latest_failure_ = error;
    const bool lacks_memory = error.status() == Status::out_of_memory;
    if (lacks_memory && slot_bytes > 0 && (!has_run || ++part.retries <= most_retries)) {
      station.warn_once(fmt::format("using smaller panels on {}: {}", name, error.what()));
      part.staging_bytes = slot_bytes / 2;
      return;
    }
    part.is_out = true;
    if (parts_.size() == 1) return;
    // A shortage of memory may pass.
    if (!lacks_memory) station.note_failure();
    core::log_warning(fmt::format("going on without {}: {}", name, error.what()));
  }
}

} // namespace gemmsmith::execute
