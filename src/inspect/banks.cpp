// A wave is served in phases of as many lanes as could fill the banks: 32 for 32-bit accesses, 16
// for 64 and 8 for 128. Only lanes of one phase conflict, and only if they want different words.
#include "inspect/banks.hpp"

namespace gemmsmith::inspect {
namespace {

constexpr unsigned banks = 32, word_bytes = 4;

/// From gfx9 on, a phase of ds_read_b128 pairs lanes 0-3 with 20-23, 4-7 with 16-19, and so on.
constexpr unsigned crossed(unsigned place) {
  const unsigned first_four = place / 32 * 32 + place % 32 / 8 * 4 + place % 4;
  return place % 8 < 4 ? first_four : first_four ^ 20U;
}

constexpr unsigned in_order(unsigned place) { return place; }

BankCost cost_in_phases(unsigned (*lane_at)(unsigned), unsigned words, std::uint32_t offset,
                        std::span<const std::uint32_t> addresses, std::uint64_t active) {
  const unsigned phase_lanes = words == 3 ? 8 : banks / words;
  BankCost cost;
  for (unsigned start = 0; start < addresses.size(); start += phase_lanes) {
    std::array<std::uint32_t, banks> firsts{};
    std::array<int, banks> requests{};
    std::size_t distinct = 0;
    for (unsigned place = start; place < start + phase_lanes; ++place) {
      const unsigned lane = lane_at(place);
      const std::uint32_t first = (addresses[lane] + offset) / word_bytes;
      const std::span seen(firsts.data(), distinct);
      if ((active >> lane & 1) == 0 || std::ranges::find(seen, first) != seen.end()) continue;
      firsts[distinct++] = first;
      for (unsigned word = 0; word < words; ++word) ++requests[(first + word) % banks];
    }
    const int ways = std::ranges::max(requests);
    cost += {.cycles = ways, .least_cycles = std::min(ways, 1), .ways = ways};
  }
  return cost;
}

} // namespace

std::optional<LocalAccess> local_access(const Instruction& instruction) {
  const auto parts = core::split(instruction.opcode, '_'); // as in ds, read2st64, b32
  if (parts.size() < 3 || parts[0] != "ds") return std::nullopt;
  const std::string_view verb = parts[1];
  const auto bits = core::parse_count(parts[2].substr(1));
  if (!bits || !(verb.starts_with("read") || verb.starts_with("write"))) return std::nullopt;

  LocalAccess access{.is_read = verb.starts_with("read"),
                     .words = static_cast<unsigned>(core::ceil_div(*bits, 32))};
  const auto offset = [&](std::string_view name, unsigned unit) {
    return static_cast<unsigned>(modifier(instruction, name)) * unit;
  };
  const unsigned stride = access.words * word_bytes * (verb.ends_with("st64") ? 64 : 1);
  access.offsets = core::contains(verb, "2")
                       ? std::vector{offset("offset0", stride), offset("offset1", stride)}
                       : std::vector{offset("offset", 1)};
  return access;
}

BankCost bank_cost(const LocalAccess& access, std::span<const std::uint32_t> addresses,
                   std::uint64_t active) {
  BankCost total;
  for (const std::uint32_t offset : access.offsets) {
    BankCost cost = cost_in_phases(in_order, access.words, offset, addresses, active);
    // AMD has published the phases of a wide read for some chips only, so the worse order counts.
    if (access.is_read && access.words > 2) {
      const BankCost other = cost_in_phases(crossed, access.words, offset, addresses, active);
      if (other.cycles - other.least_cycles > cost.cycles - cost.least_cycles) cost = other;
    }
    total += cost;
  }
  return total;
}

} // namespace gemmsmith::inspect
