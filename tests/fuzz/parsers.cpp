// libFuzzer's entry to each parser of ours. GEMMSMITH_FUZZ names one. Any bytes must give a value
// that is fit to use, or a refusal.
#include "bench/report/comparison.hpp"
#include "bench/report/sections.hpp"
#include "bench/shapes_file.hpp"
#include "core/targets.hpp"
#include "io/matrix_file.hpp"
#include "io/npy.hpp"
#include "io/safetensors.hpp"
#include "io/text_matrix.hpp"
#include "plan/model.hpp"
#include "plan/selector.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/sha256.hpp"
#include "store/crossovers.hpp"
#include "store/exchange.hpp"

#include <fstream>
#include <map>

namespace gemmsmith::test {
namespace {

using Bytes = std::string_view;

void require(bool holds) {
  if (!holds) std::abort();
}

io::Storage storage_of(Bytes bytes) {
  return io::storage_of(std::vector(bytes.begin(), bytes.end()));
}

/// In the current folder.
std::string as_file(const std::string& name, Bytes bytes) {
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

void read_all_of(const io::Matrix& matrix, Bytes bytes) {
  const core::Index count = io::element_count(matrix);
  require(count == io::count_of(io::shape_of(matrix)) && count <= std::ssize(bytes));
  for (core::Index position = 0; position < count; ++position) io::value_at(matrix, position);
}

void npy(Bytes bytes) {
  io::Notices notices;
  read_all_of(io::parse_npy(storage_of(bytes), {}, notices), bytes);
}

void safetensors(Bytes bytes) {
  io::Notices notices;
  read_all_of(io::parse_safetensors(storage_of(bytes), "w", {}, notices), bytes);
}

void text(Bytes bytes) {
  constexpr std::array<std::optional<char>, 3> marks{std::nullopt, '.', ','};
  io::Notices notices;
  read_all_of(io::parse_text_matrix(bytes, marks.at(bytes.size() % marks.size()), notices), bytes);
}

/// With what `db import` and a context then do with its plans.
void import(Bytes bytes) {
  const store::Records records = store::parse_export(bytes);
  const std::string again = store::exported(records);
  require(store::exported(store::parse_export(again)) == again);
  const auto weigh = [](const store::Run& run) {
    if (const auto plan = store::read_plan(run.plan, run.subject, run.device))
      plan::predicted_seconds(*plan, core::problem_of(run.subject), run.device);
  };
  for (const store::Winner& winner : records.winners) weigh(winner.run);
  for (const store::Measurement& measurement : records.measurements) weigh(measurement.run);
}

const core::DeviceTraits& card() {
  static const core::DeviceTraits traits = core::target_device("gfx803");
  return traits;
}

const core::Subject product{.shape = {.m = 1000, .n = 1100, .k = 1200}};

void model(Bytes bytes) {
  const auto parsed = plan::parse_model(bytes);
  require(*plan::parse_model(plan::to_text(*parsed)) == *parsed);
  const core::Problem problem = core::problem_of(product);
  static const auto candidates = plan::candidates(problem, card(), plan::usual_constraints(card()));
  require(plan::select(*parsed, candidates, problem, card()).fastest < candidates.size());
}

void recipe(Bytes bytes) {
  const auto plan = store::read_plan(std::string(bytes), product, card());
  if (!plan) return;
  require(store::read_plan(store::plan_text(*plan), product, card()) == plan);
  store::fingerprint(*plan, product, card());
}

void crossovers(Bytes bytes) {
  const auto parsed = store::parse_crossovers(bytes);
  require(store::parse_crossovers(store::crossovers_text(parsed)) == parsed);
}

/// The checksum lets only one file through for each payload.
void cache(Bytes bytes) {
  const std::string key = runtime::sha256("key");
  as_file(key + ".program", bytes);
  const auto payload = runtime::DiskCache(".").load(key);
  require(!payload ||
          bytes == "gemmsmith program 1 " + runtime::sha256(key + *payload) + '\n' + *payload);
}

void shapes(Bytes bytes) {
  const std::string path = as_file("shapes.csv", bytes);
  if (bytes.size() % 2 == 0) {
    bench::read_shapes(path, {});
  } else {
    for (const core::Subject& subject : bench::read_subjects(path, {})) core::problem_of(subject);
  }
}

void bench_rows(Bytes bytes) {
  const report::Run run = report::read_run(core::parse_json(bytes));
  report::describe(report::changes_of(run, run), run);
  require(!core::contains(report::sections_of(run), "<script"));
}

} // namespace
} // namespace gemmsmith::test

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gemmsmith;
  static const auto parse =
      std::map<std::string, void (*)(test::Bytes)>{
          {"npy", test::npy},       {"safetensors", test::safetensors},
          {"text", test::text},     {"import", test::import},
          {"model", test::model},   {"recipe", test::recipe},
          {"cache", test::cache},   {"crossovers", test::crossovers},
          {"shapes", test::shapes}, {"bench", test::bench_rows}}
          .at(core::environment("GEMMSMITH_FUZZ").value_or(""));
  try {
    parse({reinterpret_cast<const char*>(data), size});
  } catch (const Error& error) {
    test::require(error.status() == Status::invalid_argument ||
                  error.status() == Status::unsupported);
    // So that the seeds can be known to be sound.
    test::require(!core::environment("GEMMSMITH_FUZZ_SOUND"));
  }
  return 0;
}
