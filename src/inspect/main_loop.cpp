#include "inspect/main_loop.hpp"

namespace gemmsmith::inspect {
namespace {

/// Instructions that run one after another, from `first` up to `end`.
struct Block {
  std::size_t first = 0, end = 0;
  std::vector<std::size_t> successors{}, predecessors{};
};

using Graph = std::vector<Block>;
/// For each block, whether it is a member.
using BlockSet = std::vector<bool>;

Graph flow_graph(const std::vector<Instruction>& code) {
  std::map<std::size_t, std::size_t> block_at{{0, 0}, {code.size(), 0}};
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (const auto target = code[at].target) block_at[*target] = 0;
    if (code[at].target || !falls_through(code[at])) block_at[at + 1] = 0;
  }
  Graph graph;
  for (auto& [first, index] : block_at) {
    index = graph.size();
    if (!graph.empty()) graph.back().end = first;
    graph.push_back({.first = first, .end = first});
  }
  for (std::size_t from = 0; from + 1 < graph.size(); ++from) {
    const Instruction& last = code[graph[from].end - 1];
    if (last.target) graph[from].successors.push_back(block_at.at(*last.target));
    if (falls_through(last)) graph[from].successors.push_back(from + 1);
    for (const std::size_t to : graph[from].successors) graph[to].predecessors.push_back(from);
  }
  return graph;
}

/// What one or more `edges` lead to from `start`, without leaving `allowed`.
BlockSet reached(const Graph& graph, std::size_t start, std::vector<std::size_t> Block::* edges,
                 const BlockSet& allowed) {
  BlockSet found(graph.size());
  for (std::vector<std::size_t> open{start}; !open.empty();) {
    const std::size_t from = open.back();
    open.pop_back();
    for (const std::size_t to : graph[from].*edges) {
      if (!allowed[to] || found[to]) continue;
      found[to] = true;
      open.push_back(to);
    }
  }
  return found;
}

struct Loop {
  BlockSet blocks;
  std::size_t header = 0; ///< where it is entered
};

/// Outermost first. Without its header a loop falls apart, and leaves those inside it.
std::vector<Loop> loops_around(const Graph& graph, std::size_t block) {
  std::vector<Loop> nest;
  for (BlockSet allowed(graph.size(), true); allowed[block];) {
    const BlockSet ahead = reached(graph, block, &Block::successors, allowed);
    if (!ahead[block]) break;
    const BlockSet members = reached(graph, block, &Block::predecessors, ahead);
    const auto is_entered = [&](std::size_t at) {
      return at == 0 || std::ranges::any_of(graph[at].predecessors,
                                            [&](std::size_t from) { return !members[from]; });
    };
    std::size_t header = 0;
    while (!members.at(header) || !is_entered(header)) ++header;
    nest.push_back({.blocks = members, .header = header});
    allowed = members;
    allowed[header] = false;
  }
  return nest;
}

class Finder {
 public:
  Finder(const Listing& listing, const Trace& trace)
      : code_(listing.instructions), trace_(trace), graph_(flow_graph(code_)) {}

  [[nodiscard]] MainLoop summary() const {
    const std::optional<Loop> found = find();
    const Loop loop = found.value_or(Loop{.blocks = BlockSet(graph_.size(), true)});
    const auto rounds =
        static_cast<double>(found ? trace_.tallies[graph_[loop.header].first].runs : trace_.waves);
    MainLoop summary{.is_loop = found.has_value(),
                     .rounds = rounds / trace_.waves,
                     .load_lead = lead(loop, Unit::global_load),
                     .local_read_lead = lead(loop, Unit::local_read)};
    visit(loop, [&](const Instruction& instruction, const Tally& tally) {
      const double share = static_cast<double>(tally.runs) / rounds;
      summary.by_unit.at(static_cast<std::size_t>(instruction.unit)) += share;
      summary.by_opcode[instruction.opcode] += share;
      summary.local_cycles += static_cast<double>(tally.banks.cycles) / rounds;
    });
    return summary;
  }

 private:
  /// Visits the instructions that ran.
  template <class Visit>
  void visit(const Loop& loop, const Visit& visit_one) const {
    for (std::size_t block = 0; block < graph_.size(); ++block) {
      if (!loop.blocks[block]) continue;
      for (std::size_t at = graph_[block].first; at < graph_[block].end; ++at) {
        if (trace_.tallies[at].runs > 0) visit_one(code_[at], trace_.tallies[at]);
      }
    }
  }

  /// The blocks that ran, by their multiply-adds and then by all their instructions.
  [[nodiscard]] std::vector<std::array<Index, 3>> busiest_blocks() const {
    std::vector<std::array<Index, 3>> ranking;
    for (Index index = 0; const Block& block : graph_) {
      Index multiply_adds = 0, all = 0;
      for (std::size_t at = block.first; at < block.end; ++at) {
        all += trace_.tallies[at].runs;
        if (code_[at].unit == Unit::multiply_add) multiply_adds += trace_.tallies[at].runs;
      }
      if (all > 0) ranking.push_back({multiply_adds, all, index});
      ++index;
    }
    std::ranges::sort(ranking, std::greater{});
    return ranking;
  }

  [[nodiscard]] bool has_load(const Loop& loop) const {
    bool found = false;
    visit(loop, [&found](const Instruction& instruction, const Tally&) {
      found = found || instruction.unit == Unit::global_load;
    });
    return found;
  }

  [[nodiscard]] std::optional<Loop> find() const {
    for (const auto& ranked : busiest_blocks()) {
      std::vector<Loop> nest = loops_around(graph_, static_cast<std::size_t>(ranked.back()));
      while (nest.size() > 1 && !has_load(nest.back())) nest.pop_back();
      if (!nest.empty()) return nest.back();
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Lead> lead(const Loop& loop, Unit unit) const {
    std::vector<double> leads;
    double total = 0, awaited = 0;
    visit(loop, [&](const Instruction& instruction, const Tally& tally) {
      if (instruction.unit != unit || tally.awaited == 0) return;
      leads.push_back(static_cast<double>(tally.lead) / static_cast<double>(tally.awaited));
      total += static_cast<double>(tally.lead);
      awaited += static_cast<double>(tally.awaited);
    });
    if (leads.empty()) return std::nullopt;
    return Lead{.least = std::ranges::min(leads), .mean = total / awaited};
  }

  const std::vector<Instruction>& code_;
  const Trace& trace_;
  Graph graph_;
};

} // namespace

MainLoop main_loop(const Listing& listing, const Trace& trace) {
  return Finder(listing, trace).summary();
}

} // namespace gemmsmith::inspect
