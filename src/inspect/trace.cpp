#include "inspect/trace.hpp"

#include "inspect/registers.hpp"

#include <bit>
#include <cstring>
#include <deque>

namespace gemmsmith::inspect {
namespace {

constexpr std::uint64_t packet_address = 1 << 16, arguments_address = 2 << 16;

enum class Action : std::uint8_t {
  scalar,
  vector,
  scalar_load,
  move_lane,
  branch,
  wait,
  end,
};

/// An instruction, with all that would be slow to work out each time it runs.
struct Step {
  Action action;
  Effect effect{};
  std::optional<LocalAccess> local{};
  /// A conditional branch is taken if `condition` is zero, or if it is not.
  Operand condition{.kind = Operand::Kind::constant};
  bool taken_on_zero = true;
};

Step branching(std::string_view opcode, int wave_width) {
  Step step{.action = Action::branch};
  if (opcode == "s_branch") return step;
  const std::size_t mask_words = wave_width == 64 ? 2 : 1;
  step.condition = scalar_operand(scc);
  if (core::contains(opcode, "_vcc")) step.condition = scalar_operand(vcc, mask_words);
  if (core::contains(opcode, "_exec")) step.condition = scalar_operand(exec, mask_words);
  step.taken_on_zero = !opcode.ends_with("nz") && !opcode.ends_with("scc1");
  return step;
}

Step decode(const Instruction& instruction, int wave_width) {
  const std::string& opcode = instruction.opcode;
  if (instruction.target) return branching(opcode, wave_width);
  if (instruction.unit == Unit::wait) return {.action = Action::wait};
  if (opcode == "s_endpgm") return {.action = Action::end};
  if (opcode.starts_with("s_load_")) return {.action = Action::scalar_load};
  if (opcode.ends_with("lane_b32")) return {.action = Action::move_lane};
  Effect effect = effect_of(instruction, wave_width);
  const bool is_scalar = opcode.starts_with("s_") && effect.result.kind != Operand::Kind::vector;
  return {.action = is_scalar ? Action::scalar : Action::vector,
          .effect = std::move(effect),
          .local = local_access(instruction)};
}

/// The words that a wave can know, by address: its arguments, and the sizes in its dispatch packet.
std::map<std::uint64_t, std::uint32_t> constant_memory(const Dispatch& dispatch) {
  const auto group_size = static_cast<std::uint32_t>(dispatch.group_size);
  std::map<std::uint64_t, std::uint32_t> words{
      {packet_address + 4, group_size | 1U << 16},
      {packet_address + 8, 1},
      {packet_address + 12, group_size * static_cast<std::uint32_t>(dispatch.groups)}};
  // After the arguments come the number of dimensions and the global offsets, which may all be 0.
  std::vector<std::byte> bytes = dispatch.arguments;
  bytes.resize(bytes.size() + 32);
  for (std::size_t at = 0; at + 4 <= bytes.size(); at += 4) {
    std::memcpy(&words[arguments_address + at], &bytes[at], 4);
  }
  return words;
}

/// Accesses that are under way, which s_waitcnt counts.
class InFlight {
 public:
  void issue(Tally& tally, Index now) {
    pending_.emplace_back(&tally, now);
    wait_until(most, now);
  }

  void wait_until(int left, Index now) {
    for (; std::ssize(pending_) > left; pending_.pop_front()) {
      const auto [tally, issued] = pending_.front();
      ++tally->awaited;
      tally->lead += now - issued;
    }
  }

  static constexpr int most = 63;

 private:
  std::deque<std::pair<Tally*, Index>> pending_;
};

class Wave {
 public:
  Wave(const Listing& listing, const Chip& chip, const Dispatch& dispatch, int first_item)
      : listing_(listing), chip_(chip), memory_(constant_memory(dispatch)),
        registers_(chip.wave_width, first_item, dispatch.group_size) {
    for (const auto& [first, address] : {std::pair{listing.dispatch_packet, packet_address},
                                         {listing.arguments, arguments_address}}) {
      if (first) registers_.write(scalar_operand(*first, 2), address, true);
    }
  }

  void run(const std::vector<Step>& steps, Trace& trace) {
    for (Index taken = 0; next_ < steps.size() && taken < most_steps; ++taken) {
      const std::size_t at = next_++;
      account(listing_.instructions[at], steps[at], trace.tallies[at]);
      execute(listing_.instructions[at], steps[at]);
    }
    trace.finished = trace.finished && next_ >= steps.size();
    trace.guesses += guesses_ + registers_.guesses();
    ++trace.waves;
  }

 private:
  void account(const Instruction& instruction, const Step& step, Tally& tally) {
    const Unit unit = instruction.unit;
    ++tally.runs;
    if (unit == Unit::multiply_add || unit == Unit::other_vector) {
      ++clock_;
    } else if (unit == Unit::global_load || (unit == Unit::global_store && chip_.counts_stores)) {
      global_.issue(tally, clock_);
    } else if (unit == Unit::local_read || unit == Unit::local_write) {
      local_.issue(tally, clock_);
    }
    if (!step.local) return;
    const Operand& address = instruction.operands.at(step.local->is_read ? 1 : 0);
    if ((registers_.active() & ~registers_.known(address)) != 0) {
      tally.has_unknown_address = true;
    } else {
      tally.banks += bank_cost(*step.local, registers_.lanes_of(address), registers_.active());
    }
  }

  void execute(const Instruction& instruction, const Step& step) {
    switch (step.action) {
      case Action::scalar: registers_.apply_once(step.effect); break;
      case Action::vector: registers_.apply_in_each_lane(step.effect); break;
      case Action::scalar_load: load_scalars(instruction); break;
      case Action::move_lane: move_lane(instruction.operands); break;
      case Action::branch:
        if (registers_.known(step.condition) == 0) ++guesses_;
        if ((registers_.read(step.condition) == 0) == step.taken_on_zero) {
          next_ = instruction.target.value_or(next_);
        }
        break;
      case Action::wait:
        global_.wait_until(modifier(instruction, "vmcnt", InFlight::most), clock_);
        local_.wait_until(modifier(instruction, "lgkmcnt", InFlight::most), clock_);
        break;
      case Action::end: next_ = listing_.instructions.size(); break;
    }
  }

  void load_scalars(const Instruction& instruction) {
    const Operand &to = instruction.operands.at(0), &base = instruction.operands.at(1),
                  &offset = instruction.operands.at(2);
    const bool has_address = registers_.known(base) != 0 &&
                             (offset.kind == Operand::Kind::other || registers_.known(offset) != 0);
    const std::uint64_t address = registers_.read(base) + registers_.read(offset) +
                                  static_cast<std::uint64_t>(modifier(instruction, "offset"));
    for (std::size_t i = 0; i < to.count; ++i) {
      const auto word = has_address ? memory_.find(address + 4 * i) : memory_.end();
      const bool is_known = word != memory_.end();
      registers_.write(scalar_operand(to.first + i), is_known ? word->second : 0, is_known);
    }
  }

  /// Between a scalar and the lane that the third operand names, or else the first active one.
  void move_lane(const std::vector<Operand>& operands) {
    const std::size_t lane =
        (operands.size() > 2 ? registers_.read(operands[2])
                             : static_cast<std::size_t>(std::countr_zero(registers_.active()))) %
        static_cast<std::size_t>(chip_.wave_width);
    registers_.write(operands.at(0), registers_.read(operands.at(1), lane),
                     (registers_.known(operands[1]) >> lane & 1) != 0, lane);
  }

  const Listing& listing_;
  const Chip& chip_;
  std::map<std::uint64_t, std::uint32_t> memory_;
  Registers registers_;
  InFlight global_, local_;
  std::size_t next_ = 0;
  Index clock_ = 0; ///< in vector ALU instructions
  Index guesses_ = 0;
};

} // namespace

Trace trace(const Listing& listing, const Chip& chip, const Dispatch& dispatch) {
  std::vector<Step> steps;
  steps.reserve(listing.instructions.size());
  for (const Instruction& instruction : listing.instructions) {
    steps.push_back(decode(instruction, chip.wave_width));
  }
  // Waves share only local memory, whose contents are unknown, so each can run alone.
  Trace trace{.tallies = std::vector<Tally>(steps.size())};
  for (int first = 0; first < dispatch.group_size; first += chip.wave_width) {
    Wave(listing, chip, dispatch, first).run(steps, trace);
  }
  return trace;
}

} // namespace gemmsmith::inspect
