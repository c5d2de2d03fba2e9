#include "core/types.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <charconv>

namespace gemmsmith::core {

void check_accuracy(Accuracy accuracy) {
  const auto tolerance = accuracy.tolerance();
  if (!tolerance || (*tolerance > 0 && *tolerance < 1)) return;
  refuse("the tolerance is {}, but must be above 0 and below 1", *tolerance);
}

Accuracy parse_accuracy(std::string_view text) {
  for (const Accuracy::Mode mode : all_accuracies) {
    if (text == name_of(mode)) return mode;
  }
  double tolerance = 0;
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, tolerance);
  if (error != std::errc{} || stop != end) {
    refuse("'{}' is neither full, strict nor a tolerance such as 1e-3", excerpt(text));
  }
  check_accuracy(tolerance);
  return tolerance;
}

std::string to_string(Accuracy accuracy) {
  const auto tolerance = accuracy.tolerance();
  return tolerance ? fmt::format("{}", *tolerance) : std::string(name_of(accuracy.mode()));
}

void check_method(const Method& method, Type operand, Accuracy accuracy) {
  const auto [algorithm, levels] = method;
  if (levels < 0 || levels > GEMMSMITH_MAX_STRASSEN_LEVELS) {
    refuse("levels is {}, but must be from 0 to {}", levels, int{GEMMSMITH_MAX_STRASSEN_LEVELS});
  }
  if (levels > 0 && algorithm != Algorithm::strassen) {
    refuse("levels is {}, but only strassen has levels, and the algorithm is {}", levels,
           name_of(algorithm));
  }
  if (algorithm == Algorithm::strassen && size_of(operand) < size_of(Type::f32)) {
    refuse("A and B are {}, but strassen needs f32, f64, c64 or c128, since it adds their blocks",
           name_of(operand));
  }
  if (algorithm != Algorithm::low_rank) return;
  if (operand != Type::f32 && operand != Type::f64) {
    refuse("A and B are {}, but low-rank needs f32 or f64", name_of(operand));
  }
  if (!accuracy.tolerance()) {
    refuse("the accuracy is {}, but low-rank needs a tolerance, such as 1e-3", to_string(accuracy));
  }
}

void check_kind(Type operand, std::string_view name, Type type) {
  if (is_complex(type) == is_complex(operand)) return;
  refuse("A is {} but {} is {}; it must be {} too", name_of(operand), name, name_of(type),
         is_complex(operand) ? "complex" : "real");
}

void check_types(const Types& types) {
  check_kind(types.operand, "C", types.output);
  check_kind(types.operand, "c_input", types.addend);
}

std::string to_string(const Types& types) {
  if (types.output == types.operand) return std::string(name_of(types.operand));
  return fmt::format("{} to {}", name_of(types.operand), name_of(types.output));
}

} // namespace gemmsmith::core
