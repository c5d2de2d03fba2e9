#include "inspect/assembly.hpp"

#include <bit>
#include <charconv>
#include <utility>

namespace gemmsmith::inspect {
namespace {

using core::contains;
using Kind = Operand::Kind;
constexpr auto npos = std::string_view::npos;

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Of the number that begins `text`, in decimal or hexadecimal.
std::optional<std::uint64_t> leading_number(std::string_view text) {
  const bool is_negative = take_prefix(text, "-");
  const int base = take_prefix(text, "0x") ? 16 : 10;
  std::uint64_t value = 0;
  if (std::from_chars(text.begin(), text.end(), value, base).ec != std::errc{}) return std::nullopt;
  return is_negative ? -value : value;
}

/// Splits at commas and spaces that stand outside brackets.
std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    const char c = at < line.size() ? line[at] : ' ';
    if (c == '[' || c == '(') ++depth;
    if (c == ']' || c == ')') --depth;
    if (depth > 0 || (c != ' ' && c != ',')) continue;
    if (at > start) words.push_back(line.substr(start, at - start));
    start = at + 1;
  }
  return words;
}

Operand read_register(std::string_view word) {
  for (const auto& [name, first] : {std::pair{"vcc", vcc}, {"exec", exec}}) {
    if (!take_prefix(word, name)) continue;
    return scalar_operand(first + (word == "_hi" ? 1U : 0U), word.empty() ? 2 : 1);
  }
  if (word == "m0") return scalar_operand(m0);
  const bool is_vector = take_prefix(word, "v");
  if (!is_vector && !take_prefix(word, "s")) return {};
  const bool is_range = take_prefix(word, "[");
  const auto first = leading_number(word);
  const auto last = is_range ? leading_number(word.substr(word.find(':') + 1)) : first;
  if (!first || !last) return {};
  return {.kind = is_vector ? Kind::vector : Kind::scalar,
          .first = *first,
          .count = *last - *first + 1};
}

Operand read_operand(std::string_view word) {
  if (auto number = leading_number(word)) {
    if (float real = 0; contains(word, ".")) {
      std::from_chars(word.begin(), word.end(), real);
      number = std::bit_cast<std::uint32_t>(real);
    }
    return {.kind = Kind::constant, .constant = *number};
  }
  const bool negated = take_prefix(word, "-"), absolute = take_prefix(word, "|");
  const bool sign_extended = take_prefix(word, "sext(");
  Operand operand = read_register(word);
  operand.negated = negated;
  operand.absolute = absolute;
  operand.sign_extended = sign_extended;
  return operand;
}

/// Applies src0_sel:BYTE_1 and the like. The sources are the last operands.
void select_part(Instruction& instruction, std::string_view word, std::size_t sources) {
  Operand& source =
      instruction.operands.at(instruction.operands.size() - sources + (word[3] == '1' ? 1 : 0));
  if (word.ends_with("DWORD")) return;
  source.bits = contains(word, "BYTE") ? 8 : 16;
  source.low_bit = source.bits * static_cast<unsigned>(word.back() - '0');
}

bool is_multiply_add(std::string_view opcode) {
  const bool is_float =
      contains(opcode, "_f16") || contains(opcode, "_f32") || contains(opcode, "_f64");
  return is_float &&
         std::ranges::any_of(std::array{"v_mac", "v_mad", "v_fma", "v_pk_fma"},
                             [&](const char* start) { return opcode.starts_with(start); });
}

Unit unit_of(std::string_view opcode) {
  if (opcode.starts_with("v_"))
    return is_multiply_add(opcode) ? Unit::multiply_add : Unit::other_vector;
  if (opcode == "s_barrier") return Unit::barrier;
  if (opcode.starts_with("s_waitcnt")) return Unit::wait;
  if (opcode.starts_with("s_") || opcode.ends_with("_inv")) return Unit::scalar;
  if (opcode.starts_with("ds_"))
    return contains(opcode, "read") ? Unit::local_read : Unit::local_write;
  return contains(opcode, "_load") ? Unit::global_load : Unit::global_store;
}

Instruction read_instruction(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line);
  std::string_view opcode = words.front();
  for (const std::string_view encoding : {"_e32", "_e64", "_sdwa"}) {
    if (opcode.ends_with(encoding)) opcode.remove_suffix(encoding.size());
  }
  Instruction instruction{.opcode = std::string(opcode), .unit = unit_of(opcode)};
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const std::size_t mark = word.find_first_of(contains(word, "cnt(") ? "(" : ":[");
    if (word.starts_with("src0_sel") || word.starts_with("src1_sel")) {
      select_part(instruction, word, contains(line, "src1_sel") ? 2 : 1);
    } else if (word == "dst_sel:DWORD" || word == "dst_unused:UNUSED_PAD") {
      continue; // as without them
    } else if (word == "clamp" || (mark != npos && word[mark] != '[')) {
      instruction.modifiers.emplace(
          word.substr(0, mark),
          static_cast<int>(leading_number(word.substr(mark + 1)).value_or(0)));
    } else {
      instruction.operands.push_back(read_operand(word));
    }
  }
  return instruction;
}

std::vector<Instruction> read_instructions(std::string_view code) {
  std::vector<Instruction> instructions;
  std::map<std::string_view, std::size_t> labels;
  std::vector<std::pair<std::size_t, std::string_view>> branches;
  std::string_view latest_label;
  for (std::string_view line : core::split(code, '\n')) {
    line = core::trimmed(line.substr(0, line.find(';')));
    if (line.ends_with(':')) labels.emplace(line.substr(0, line.size() - 1), instructions.size());
    if (line.empty() || line.ends_with(':') || line.starts_with('.')) continue;

    if (const std::size_t at = line.find(".LBB"); at != npos) {
      latest_label = line.substr(at, line.find('-', at) - at);
    }
    Instruction& instruction = instructions.emplace_back(read_instruction(line));
    // A far branch adds its label to the program counter, and then sets that.
    if (instruction.opcode == "s_setpc_b64") instruction.opcode = "s_branch";
    if (contains(instruction.opcode, "branch"))
      branches.emplace_back(instructions.size() - 1, latest_label);
  }
  for (const auto& [branch, label] : branches) instructions[branch].target = labels.at(label);
  return instructions;
}

/// What follows the first `mark` in `text`.
std::string_view after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  if (at == npos)
    core::fail(Status::system_error, "clang's assembly has no '{}'", core::trimmed(mark));
  return text.substr(at + mark.size());
}

int figure(std::string_view text, std::string_view name) {
  const auto number = leading_number(after(text, name));
  if (!number) core::fail(Status::system_error, "clang's assembly gives no number for '{}'", name);
  return static_cast<int>(*number);
}

} // namespace

Listing read_listing(std::string_view assembly, std::string_view kernel) {
  const std::string_view header = after(assembly, fmt::format("\n{}:", kernel));
  const std::string_view code = after(header, ".end_amd_kernel_code_t");
  Listing listing{.instructions = read_instructions(code.substr(0, code.find("\n.Lfunc_end"))),
                  .resources = {.vgprs = figure(code, "; NumVgprs: "),
                                .sgprs = figure(code, "; NumSgprs: "),
                                .scratch_bytes = figure(code, "; ScratchSize: "),
                                .lds_bytes = figure(code, "; LDSByteSize: ")},
                  .dispatch_packet = {},
                  .arguments = {}};

  // Those that the kernel asks for fill the first scalar registers, in this order.
  std::size_t next = 0;
  const auto place = [&](std::string_view name, std::size_t count) -> std::optional<std::size_t> {
    if (figure(header, fmt::format("enable_sgpr_{} = ", name)) == 0) return std::nullopt;
    return std::exchange(next, next + count);
  };
  place("private_segment_buffer", 4);
  listing.dispatch_packet = place("dispatch_ptr", 2);
  place("queue_ptr", 2);
  listing.arguments = place("kernarg_segment_ptr", 2);
  return listing;
}

} // namespace gemmsmith::inspect
