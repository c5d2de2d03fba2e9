#include "execute/streaming/product_job.hpp"

#include "execute/streaming/windows.hpp"
#include "plan/panel_cache.hpp"

#include <algorithm>

namespace gemmsmith::execute {
namespace {

using core::Block;

Block with_all_of_k(Block region, const Call& call) {
  region.size.k = shape_of(call).k;
  return region;
}

plan::HostProduct host_product(const Call& whole, const Block& region) {
  const Call call = sub_call(whole, with_all_of_k(region, whole));
  const auto on_host = [](const Operand& operand) {
    return operand.host != nullptr ? std::optional{operand.layout} : std::nullopt;
  };
  return {.problem = problem_of(call),
          .on_host = {.a = on_host(call.a),
                      .b = on_host(call.b),
                      .c = on_host(call.c),
                      .out = on_host(call.out),
                      .bias = on_host(call.bias)},
          .overwrites_c = overwrites_c(call),
          .caller_may_redo = call.stored.tell != nullptr,
          .has_tolerance = call.accuracy.tolerance().has_value(),
          .wants_large_tiles = saves_work(call)};
}

HostMatrices matrices_of(const Operand& operand, Type type, bool by_columns = false) {
  HostMatrices one(type);
  one.add(operand.host, operand.layout, by_columns);
  return one;
}

/// A dense copy of `host`, from `start` bytes into a slot.
Operand stand_in(const Operand& host, cl_mem slot, Index start, Type type,
                 bool by_columns = false) {
  core::Layout layout = core::dense_operand(host.layout.rows, host.layout.cols, by_columns);
  layout.offset = start / core::size_of(type);
  return {.buffer = slot, .layout = core::canonical(layout), .conjugate = host.conjugate};
}

/// Those of tiles, then of A, then of B.
std::vector<Index> slot_sizes(const plan::Route& route) {
  std::vector<Index> sizes(static_cast<std::size_t>(route.tile_slots), route.tile_slot_bytes);
  sizes.insert(sizes.end(), static_cast<std::size_t>(route.a_slots), route.a_slot_bytes);
  sizes.insert(sizes.end(), static_cast<std::size_t>(route.b_slots), route.b_slot_bytes);
  return sizes;
}

bool copies_output(const Call& call, const plan::Route& route) {
  return call.out.host != nullptr && !route.writes_in_place;
}

Link::Needs link_needs(const Call& call, const plan::Tiling& tiling, const plan::Route& route) {
  const bool uploads_to_tiles =
      !route.reads_in_place && (call.c.host != nullptr || call.bias.host != nullptr);
  const Index tile_bytes = tiling.tile_rows * tiling.tile_cols * core::size_of(call.types.output);
  return {.upload = std::max({route.a_slot_bytes, route.b_slot_bytes,
                              uploads_to_tiles ? route.tile_slot_bytes : 0}),
          .download = copies_output(call, route) ? tile_bytes : 0,
          .keeps_old_values = overwrites_c(call)};
}

class ProductFeed final : public Feed {
 public:
  ProductFeed(const Call& call, const plan::Tiling& tiling, const plan::Route& route,
              const plan::TilePlaces& places, Progress& unfinished, Station& station,
              const plan::Member& member, CopyThreads& threads)
      : Feed(station, member, slot_sizes(route), threads, link_needs(call, tiling, route)),
        call_(&call), route_(route), places_(places), unfinished_(&unfinished),
        a_panels_(route.a_slots), b_panels_(route.b_slots) {}

  LoadedPass load(const Pass& pass, const AwaitStep& await_step) override {
    const Call tile = sub_call(*call_, with_all_of_k(pass.tile, *call_));
    if (pass.index == 0) staged_tile_ = stage_tile(tile, slot(pass.slot));

    const auto [m, n, k] = shape_of(tile);
    Block block = pass.tile;
    block.start.k = pass.index * route_.depth;
    block.size.k = std::min(route_.depth, k - block.start.k);
    Call part = sub_call(staged_tile_, {.start = {.k = block.start.k}, .size = block.size},
                         {.buffer = slot(pass.slot), .start = places_.carry});

    const auto stage_panel = [&](Operand& panel, plan::PanelCache& cache, Index line,
                                 int first_slot) {
      if (!is_copied(panel)) return;
      const auto use = cache.use({.line = line, .pass = pass.index}, pass.step);
      cl_mem buffer = slot(static_cast<std::size_t>(first_slot) + use.slot);
      // In the host's order, so that gathering it is sequential.
      const bool by_columns = core::is_column_major(panel.layout);
      if (!use.is_held) {
        await_step(use.previous_step);
        link().upload(matrices_of(panel, part.types.operand, by_columns), buffer, 0);
      }
      panel = stand_in(panel, buffer, 0, part.types.operand, by_columns);
    };
    stage_panel(part.a, a_panels_, block.start.m, route_.tile_slots);
    stage_panel(part.b, b_panels_, block.start.n, route_.tile_slots + route_.a_slots);

    const double part_of_k = k > 0 ? static_cast<double>(block.size.k) / static_cast<double>(k) : 1;
    LoadedPass loaded{.multiply = [this, part, block] { multiply(part, block); },
                      .weight = static_cast<double>(m * n) * part_of_k};
    if (copies_output(tile, route_)) {
      loaded.store = [this, out = tile.out, buffer = slot(pass.slot)] {
        link().download(matrices_of(out, call_->types.output), buffer, places_.out);
      };
    }
    return loaded;
  }

 private:
  [[nodiscard]] bool is_copied(const Operand& input) const {
    return input.host != nullptr && !route_.reads_in_place;
  }

  /// Uploads what all the passes share, and puts stand-ins in its place and the output's.
  Call stage_tile(Call tile, cl_mem buffer) {
    const auto stage = [&](Role role, Index start) {
      Operand& input = operand_of(tile, role);
      link().upload(matrices_of(input, element_type(tile, role)), buffer, start);
      input = stand_in(input, buffer, start, element_type(tile, role));
    };
    if (is_copied(tile.bias)) {
      tile.bias.layout = without_repeats(tile.bias.layout);
      stage(Role::bias, places_.bias);
      tile.bias.layout.rows = tile.out.layout.rows;
      tile.bias.layout.cols = tile.out.layout.cols;
    }
    if (is_copied(tile.c)) stage(Role::c, places_.c);
    if (copies_output(tile, route_)) {
      tile.out = stand_in(tile.out, buffer, places_.out, tile.types.output);
      tile.c_is_output = false;
    }
    return tile;
  }

  void multiply(const Call& part, const Block& block) {
    Engine& engine = station().engine();
    const Series alone{.call = part};
    const Windows windows(engine.queue(), alone);
    const bool is_direct = !copies_output(*call_, route_);
    const Checker::Pass pass = Checker::pass_of(block, *call_);
    set_spoilt_c(is_direct && overwrites_c(*call_));
    try {
      engine.run(windows.series().call, pass, tally());
    } catch (const PartlyDone& partly) {
      if (is_direct) unfinished_->add_within(block, partly.done(), *call_);
      throw Error(partly.cause());
    }
    runtime::wait_for(tally().completion().event);
    windows.publish();
    if (pass != Checker::Pass::early) {
      set_spoilt_c(false);
      *unfinished_ = {};
    } else if (is_direct) {
      unfinished_->add_pass(block, *call_);
    }
  }

  const Call* call_;
  plan::Route route_;
  plan::TilePlaces places_;
  Progress* unfinished_;
  plan::PanelCache a_panels_, b_panels_;
  Call staged_tile_;
};

} // namespace

ProductJob::ProductJob(const Call& call) : call_(call) { call_.wait_list = {}; }

Block ProductJob::whole() const {
  return {.start = {}, .size = {.m = shape_of(call_).m, .n = shape_of(call_).n}};
}

std::optional<plan::Tiling> ProductJob::tiling(const Block& region,
                                               std::span<plan::Member> members) {
  if (!std::ranges::all_of(ranges_of({.call = call_}).values, &HostRange::is_aligned)) {
    for (plan::Member& member : members) member.works_in_place = false;
  }
  return plan::tiling_for(host_product(call_, region), members);
}

std::unique_ptr<Feed> ProductJob::feed(const Block& region, const plan::Tiling& tiling,
                                       const plan::Route& route, Station& station,
                                       const plan::Member& member, CopyThreads& threads) {
  return std::make_unique<ProductFeed>(
      call_, tiling, route, plan::tile_places(host_product(call_, region), tiling, route),
      unfinished_.emplace_back(), station, member, threads);
}

void ProductJob::note_stored(const Block& region) {
  if (call_.stored.tell != nullptr) {
    const auto [start, size] = as_given(region, call_);
    const gemmsmith_block block{.struct_size = sizeof block,
                                .row = start.m,
                                .col = start.n,
                                .rows = size.m,
                                .cols = size.n};
    call_.stored.tell(&block, call_.stored.user);
  }
  stored_.add(with_all_of_k(region, call_));
}

void ProductJob::fail(const Error& cause) {
  // Without a C to lose, an unfinished tile is as good as not begun.
  if (overwrites_c(call_)) {
    for (const Progress& tile : unfinished_) stored_.add(tile);
  }
  stored_.fail(cause, call_);
}

} // namespace gemmsmith::execute
