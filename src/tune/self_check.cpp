#include "tune/self_check.hpp"

#include "io/number_text.hpp"

namespace gemmsmith::tune {
namespace {

void add_kernel_checks(const kernels::Kernel& kernel, const core::Types& types, int orders,
                       std::vector<Check>& checks) {
  const core::Shape tile = kernel.family->granule(kernel.config);
  // Deep enough for split operands.
  const core::Shape ragged{.m = 2 * tile.m + 5, .n = 2 * tile.n + 7, .k = 2 * tile.k + 131};
  for (int i = 0; i < orders; ++i) {
    const std::size_t turn = checks.size();
    const Case spec{
        .types = types, .shape = ragged, .trans_a = turn % 4 >= 2, .trans_b = turn % 2 == 1};
    checks.push_back({.spec = spec,
                      .aligned = (turn + turn / 4) % 2 == 0,
                      .alpha = i == 1 ? -2.0 : 1.0,
                      .beta = i == 1 ? 3.0 : 0.0,
                      .kernel = kernel});
  }
}

/// Skinny, deep, batched, complex, fused and compressed, as the planner runs them; and the kernels
/// of other algorithms.
void add_checks_of_other_kinds(const core::DeviceTraits& device, std::vector<Check>& checks) {
  const core::Types c64 = core::types_for(Type::c64), c128 = core::types_for(Type::c128);
  const core::Epilogue row_and_gelu{.bias = Type::f32, .activation = Activation::gelu};
  const core::Epilogue column_and_relu{
      .bias = Type::f32, .bias_is_column = true, .activation = Activation::relu};
  const std::vector<Check> all{
      {.spec = {.shape = {.m = 1, .n = 1030, .k = 1500}}},
      {.spec = {.shape = {.m = 1100, .n = 3, .k = 701}}, .aligned = false, .beta = 2},
      {.spec = {.shape = {.m = 33, .n = 35, .k = 9001}, .trans_a = true},
       .variant = {.epilogue = column_and_relu},
       .beta = -1},
      {.spec = {.shape = {.m = 5, .n = 7, .k = 6}, .batch = 1001}, .aligned = false},
      {.spec = {.shape = {.m = 70, .n = 66, .k = 40}, .trans_b = true, .batch = 11}, .beta = 2},
      {.spec = {.types = c64, .shape = {.m = 133, .n = 135, .k = 67}, .trans_a = true},
       .conjugate_a = true,
       .alpha = {1, -2},
       .beta = {0, 1}},
      {.spec = {.types = c128, .shape = {.m = 69, .n = 71, .k = 35}}, .conjugate_b = true},
      {.spec = {.types = core::types_for(Type::f32, Type::f16),
                .shape = {.m = 133, .n = 135, .k = 67}},
       .variant = {.epilogue = row_and_gelu},
       .alpha = 0x1p-5},
      {.spec = {.shape = {.m = 1, .n = 517, .k = 1000}},
       .variant = {.weights = {.bits = 8, .block = 32}}},
      {.spec = {.shape = {.m = 133, .n = 135, .k = 200}},
       .variant = {.weights = {.bits = 4, .block = 64}}},
      {.spec = {.shape = {.m = 133, .n = 135, .k = 67}},
       .beta = 2,
       .method = {.algorithm = Algorithm::strassen, .levels = 2}},
      {.spec = {.shape = {.m = 70, .n = 135, .k = 2100}, .trans_b = true},
       .method = {.algorithm = Algorithm::sparse}},
  };
  std::ranges::copy_if(all, std::back_inserter(checks), [&device](const Check& check) {
    return core::supports(device, check.spec.types.sum);
  });
}

} // namespace

std::string describe(const Check& check) {
  std::string text = fmt::format("{} {} {} alpha={} beta={}", core::to_string(check.spec.types),
                                 to_string(check.spec), check.aligned ? "aligned" : "unaligned",
                                 io::number_text(check.alpha), io::number_text(check.beta));
  const auto& [epilogue, weights] = check.variant;
  if (check.is_on_host) text += " on-host";
  if (check.conjugate_a) text += " conj-a";
  if (check.conjugate_b) text += " conj-b";
  if (epilogue.bias) text += epilogue.bias_is_column ? " column-bias" : " row-bias";
  if (epilogue.activation != Activation::none)
    text += fmt::format(" {}", core::name_of(epilogue.activation));
  if (weights.bits > 0) text += ' ' + name_of(weights);
  if (core::saves_work(check.method.algorithm))
    text += fmt::format(" {}", core::name_of(check.method.algorithm));
  return text + ", " + (check.kernel ? kernels::label(*check.kernel) : "as planned");
}

std::vector<Check> checks_for(const core::DeviceTraits& device) {
  std::vector<Check> checks;
  for (const Type type : core::real_types) {
    if (!core::supports(device, type)) continue;
    const core::Types types = core::types_for(type);
    const bool is_narrow = core::needs_carry(types);
    const core::Problem aligned = core::dense_problem(type, {.m = 1024, .n = 1024, .k = 1024});
    for (const kernels::Family* family : kernels::families()) {
      std::vector<kernels::Config> configs = family->defaults(aligned, device);
      std::erase_if(configs, [&](const kernels::Config& config) {
        return kernels::objection({.family = family, .config = config}, aligned, device)
            .has_value();
      });
      for (const kernels::Config& config : configs) {
        // Each order is a program to compile, so most kernels get only some, in rotation.
        const bool takes_fewer = is_narrow || family->leaves_marks(aligned);
        const int orders = (config == configs.front() ? 4 : 2) / (takes_fewer ? 2 : 1);
        add_kernel_checks({.family = family, .config = config}, types, orders, checks);
      }
    }
    checks.push_back({.spec = {.types = types, .shape = {.m = 520, .n = 516, .k = 300}}});
    checks.push_back({.spec = {.types = core::types_for(type, types.sum),
                               .shape = {.m = 3, .n = 5, .k = 100'000}}});
    checks.push_back(
        {.spec = {.types = types, .shape = {.m = 9, .n = 7, .k = 5}}, .alpha = 0, .beta = 2});
    checks.push_back({.spec = {.types = types, .shape = {.m = 9, .n = 7, .k = 0}}, .beta = 2});
  }
  add_checks_of_other_kinds(device, checks);
  // Large enough for a card to take in tiles, while others travel both ways.
  checks.push_back(
      {.spec = {.shape = {.m = 2048, .n = 1536, .k = 8}}, .beta = 2, .is_on_host = true});
  return checks;
}

std::vector<Check> awkward_checks(const kernels::Kernel& kernel, const core::Subject& subject) {
  Check like{.spec = case_of(subject),
             .variant = {.epilogue = subject.epilogue, .weights = subject.weights},
             .kernel = kernel,
             .shortcut = subject.shortcut,
             .may_object = true};
  like.spec.batch = 1;
  std::vector<Check> checks(4, like);
  // Whole vectors but no whole tiles: this one has the program that was timed, if that was aligned.
  checks[0].spec.shape = {.m = 136, .n = 296, .k = 232};
  checks[1].spec.shape = checks[2].spec.shape = {.m = 130, .n = 293, .k = 237};
  checks[3].spec.shape = {.m = 3, .n = 5, .k = 71};
  for (Check& check : std::span{checks}.subspan(2)) {
    check.aligned = false;
    check.alpha = 2;
    check.beta = -1;
  }
  return checks;
}

} // namespace gemmsmith::tune
