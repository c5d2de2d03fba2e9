#include "store/store.hpp"

#include "bench/shapes_file.hpp"
#include "core/log.hpp"
#include "plan/budget.hpp"
#include "plan/planner.hpp"
#include "store/device_text.hpp"
#include "store/exchange.hpp"
#include "store/shape_log.hpp"
#include "store/sqlite.hpp"
#include "support/helpers.hpp"
#include "support/traits.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

namespace gemmsmith::test {
namespace {

namespace fs = std::filesystem;
using core::Subject;
using store::Measurement;
using store::Outcome;
using store::Records;
using store::Store;
using store::Winner;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Optional;
using testing::SizeIs;

constexpr const char* hopper = "nvidia-hopper-90";
const Subject square{.shape = {.m = 512, .n = 512, .k = 512}};

/// Between them they use every column.
std::vector<Subject> varied_subjects() {
  return {square,
          {.shape = {.m = 4097, .n = 4097, .k = 4097}},
          {.types = core::types_for(Type::f16, Type::f32),
           .accuracy = Accuracy::strict,
           .shape = {.m = 64, .n = 48, .k = 32},
           .trans_a = true,
           .batch = 96,
           .epilogue = {.bias = Type::f32, .bias_is_column = true, .activation = Activation::gelu}},
          {.types = core::types_for(Type::bf16),
           .shape = {.m = 1, .n = 4096, .k = 4096},
           .trans_b = true,
           .epilogue = {.bias = Type::bf16},
           .weights = {.bits = 4, .block = 128}},
          {.shortcut = Precision::tf32, .shape = {.m = 1024, .n = 768, .k = 256}},
          {.types = core::types_for(Type::c128), .shape = {.m = 30000, .n = 30000, .k = 30000}}};
}

std::vector<plan::Candidate> candidates_for(const Subject& subject) {
  return plan::candidates(core::problem_of(subject), h100(),
                          {.scratch_budget = plan::budget_for(h100()).scratch});
}

Measurement measurement_at(std::int64_t time) {
  static const store::Run run = store::run_of(candidates_for(square).back().plan, square, h100());
  Measurement measurement{.run = run, .seconds = 1.234567e-4};
  measurement.run.time = time;
  return measurement;
}

Winner winner_at(std::int64_t time) {
  const store::Run run = measurement_at(time).run;
  return {.run = run,
          .seconds = 1e-4,
          .untuned_plan = run.plan,
          .untuned_seconds = 2e-4,
          .search = "auto, seed 1"};
}

/// With the planner's own plans: some have several steps, panels or repairs.
Records varied_records() {
  Records records;
  std::int64_t time = 1'700'000'000;
  for (const Subject& subject : varied_subjects()) {
    for (const plan::Candidate& candidate : candidates_for(subject)) {
      const Outcome outcome = store::all_outcomes.at(static_cast<std::size_t>(++time % 5));
      records.measurements.push_back(
          {.run = {.device = h100(),
                   .subject = subject,
                   .plan = store::plan_text(candidate.plan),
                   .fingerprint = "0123abcd",
                   .time = time},
           .outcome = outcome,
           .seconds = outcome == Outcome::timed ? candidate.seconds : 0});
    }
  }
  records.winners.push_back(winner_at(time));
  return records;
}

template <class Record>
std::vector<std::int64_t> times_of(const std::vector<Record>& records) {
  std::vector<std::int64_t> times(records.size());
  std::ranges::transform(records, times.begin(), [](const Record& one) { return one.run.time; });
  return times;
}

void expect_same(const store::Run& one, const store::Run& other) {
  EXPECT_EQ(one.subject, other.subject);
  EXPECT_EQ(one.plan, other.plan);
  EXPECT_EQ(one.fingerprint, other.fingerprint);
  EXPECT_EQ(one.time, other.time);
  EXPECT_EQ(store::device_text(one.device), store::device_text(other.device));
}

std::string text_in(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void write(const fs::path& path, std::string_view text) {
  std::ofstream(path, std::ios::binary) << text;
}

/// Runs work(0) to work(count - 1) in processes that set off together. Gives the sum of what they
/// return, in which a signal counts for 100 more than its number.
int in_processes(int count, const std::function<int(int)>& work) {
  std::array<int, 2> gate{};
  EXPECT_EQ(::pipe(gate.data()), 0);
  std::vector<pid_t> children;
  for (int i = 0; i < count; ++i) {
    if (children.emplace_back(::fork()) != 0) continue;
    ::close(gate[1]);
    try {
      char byte = 0;
      ::_exit(::read(gate[0], &byte, 1) == 0 ? work(i) : 99);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}\n", error.what());
      ::_exit(99);
    }
  }
  for (const int end : gate) ::close(end);
  int sum = 0;
  for (const pid_t child : children) {
    int status = 0;
    ::waitpid(child, &status, 0);
    sum += WIFEXITED(status) ? WEXITSTATUS(status) : 100 + WTERMSIG(status);
  }
  return sum;
}

/// A folder, and the warnings that a test causes.
class Files : public testing::Test {
 public:
  Files() {
    core::set_log_handler(
        [](gemmsmith_log_level, const char* message, void* list) {
          static_cast<std::vector<std::string>*>(list)->emplace_back(message);
        },
        &warnings);
  }
  ~Files() override { core::set_log_handler(nullptr, nullptr); }

  void run_sql(const std::string& sql) const {
    store::sqlite::Connection(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE).run_script(sql);
  }

  /// Leaves a winner and a measurement in the write-ahead log.
  void add_and_be_killed() const {
    const auto work = [this](int) {
      Store killed(folder);
      killed.add(winner_at(1));
      killed.add(measurement_at(2));
      return std::raise(SIGKILL);
    };
    EXPECT_EQ(in_processes(1, work), 100 + SIGKILL);
  }

  [[nodiscard]] fs::path beside(std::string_view suffix) const { return fs::path(path) += suffix; }

  TemporaryFolder root;
  fs::path folder = root.path() / "50% odd?#name", path = store::store_path(folder);
  std::vector<std::string> warnings;
};

using StoreTest = Files;
using ShapeLogTest = Files;

TEST(Records, ArchitectureKeyTellsMatrixUnitsAndVectorsApart) {
  EXPECT_EQ(store::architecture_key(h100()), hopper);
  EXPECT_EQ(store::architecture_key(rx580()), "polaris");
  EXPECT_EQ(store::architecture_key(cpu_with_vectors_of(8)), "cpu-8");
}

TEST(Records, OnlyTheSameCardAndDriverOwnARun) {
  const auto owns = [](const auto& change) {
    store::Run run = measurement_at(0).run;
    change(run);
    return store::is_own(run, h100());
  };
  EXPECT_TRUE(owns([](store::Run& run) { run.device.clock_mhz = 1755; }));
  EXPECT_FALSE(owns([](store::Run& run) { run.is_imported = true; }));
  EXPECT_FALSE(owns([](store::Run& run) { run.device.name = "H200"; }));
  EXPECT_FALSE(owns([](store::Run& run) { run.device.compute_units = 114; }));
  EXPECT_FALSE(owns([](store::Run& run) { run.device.driver = "535"; }));
  EXPECT_FALSE(owns([](store::Run& run) { run.device.platform_version = "OpenCL 3.1"; }));
}

TEST(Records, FingerprintCoversTheRepair) {
  const Subject large{.shape = {.m = 4096, .n = 4096, .k = 4096}};
  plan::Plan plan = candidates_for(large).front().plan;
  const std::string before = store::fingerprint(plan, large, h100());
  ASSERT_TRUE(plan.steps.front().repair);
  plan.steps.front().repair = kernels::parse_kernel("plain", Type::f32, h100());
  EXPECT_NE(store::fingerprint(plan, large, h100()), before);
}

TEST(Records, PlanIsReadOnlyWhereItCanRun) {
  const plan::Plan plan = candidates_for(square).front().plan;
  const std::string text = store::plan_text(plan);
  EXPECT_EQ(store::read_plan(text, square, h100()), plan);
  EXPECT_FALSE(store::read_plan(text, square, tiny_gpu()));
  EXPECT_FALSE(store::read_plan(text, varied_subjects()[1], h100()));
  EXPECT_FALSE(store::read_plan(text.substr(1), square, h100()));
}

TEST_F(StoreTest, FolderFollowsTheEnvironment) {
  const ScopedVariable own("GEMMSMITH_DATA_DIR", ""), xdg("XDG_DATA_HOME", "relative"),
      home("HOME", "/h");
  EXPECT_EQ(store::data_folder(), "/h/.local/share/gemmsmith");
  const ScopedVariable absolute("XDG_DATA_HOME", "/x");
  EXPECT_EQ(store::data_folder(), "/x/gemmsmith");
  const ScopedVariable set("GEMMSMITH_DATA_DIR", "/d");
  EXPECT_EQ(store::data_folder(), "/d");
}

TEST_F(StoreTest, GivesBackWhatItWasGiven) {
  const Records records = varied_records();
  Store(folder).add(records);
  Store again(folder);
  const auto found = again.measurements();
  ASSERT_EQ(found.size(), records.measurements.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    expect_same(found[i].run, records.measurements[i].run);
    EXPECT_EQ(found[i].outcome, records.measurements[i].outcome);
    EXPECT_EQ(found[i].seconds, records.measurements[i].seconds);
  }
  EXPECT_THAT(again.measurements({.architecture = hopper, .subject = square}),
              SizeIs(candidates_for(square).size()));
  EXPECT_THAT(again.measurements({.architecture = "polaris"}), IsEmpty());
  EXPECT_THAT(again.winners({.subject = varied_subjects().back()}), IsEmpty());
  EXPECT_EQ(again.winners().at(0).untuned_seconds, 2e-4);
  EXPECT_EQ(again.winners().at(0).search, "auto, seed 1");
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(StoreTest, WinnerReplacesOnlyThatOfTheSameCardAndDriver) {
  Store store(folder);
  std::array winners{winner_at(1), winner_at(2), winner_at(3), winner_at(4)};
  winners[1].run.device.driver = "535";
  winners[2].run.is_imported = true;
  winners[3].run.device.clock_mhz = 1755;
  for (const Winner& winner : winners) store.add(winner);
  EXPECT_THAT(times_of(store.winners()), ElementsAre(2, 3, 4));
}

TEST_F(StoreTest, RecordsAreAddedAllOrNoneAndOnce) {
  Store store(folder);
  Records records = varied_records();
  records.winners.front().run.device.compute_units = 0;
  EXPECT_THAT(error_of([&] { store.add(records); }), HasSubstr("compute_units is 0"));
  EXPECT_THAT(store.measurements(), IsEmpty());

  records = varied_records();
  EXPECT_EQ(store.add(records), std::ssize(records.measurements) + 1);
  EXPECT_EQ(store.add(store::parse_export(store::exported(records))), 0);
  EXPECT_EQ(store.add(Records{.winners = {winner_at(1)}}), 0);
}

TEST_F(StoreTest, WhatWasAddedOutlivesAKill) {
  add_and_be_killed();
  EXPECT_THAT(store::peek_winners(folder, hopper), Optional(SizeIs(1)));
  EXPECT_THAT(times_of(Store(folder).measurements()), ElementsAre(2));
}

TEST_F(StoreTest, ProcessesRaceToMakeItAndToSetItAside) {
  measurement_at(0);
  const auto add_twenty = [this](int process) {
    store::peek_winners(folder, hopper);
    Store store(folder);
    for (int i = 0; i < 20; ++i) store.add(measurement_at(20 * process + i));
    return static_cast<int>(std::ranges::count_if(
        warnings, [](const std::string& text) { return core::contains(text, "set aside"); }));
  };
  EXPECT_EQ(in_processes(6, add_twenty), 0);
  EXPECT_THAT(Store(folder).measurements(), SizeIs(120));

  const std::string garbage(8192, 'x');
  write(path, garbage);
  EXPECT_EQ(in_processes(6, add_twenty), 1);
  EXPECT_THAT(Store(folder).measurements(), SizeIs(120));
  EXPECT_EQ(text_in(beside(".damaged-1")), garbage);
  EXPECT_FALSE(fs::exists(beside(".damaged-2")));
}

TEST_F(StoreTest, EachKindOfDamageIsSetAsideWholeWithOneWarning) {
  const auto overwrite_winners = [this] {
    store::sqlite::Connection db(path, SQLITE_OPEN_READWRITE);
    const auto page = db.integer("SELECT rootpage - 1 FROM sqlite_master WHERE name = 'winners'");
    return text_in(path).replace(static_cast<std::size_t>(page * db.integer("PRAGMA page_size")), 8,
                                 "garbage!");
  };
  const std::vector<std::function<void()>> damages{
      [&] { write(path, "x"); },
      [&] { write(path, std::string(4096, 'x')); },
      [&] { fs::resize_file(path, 8192); },
      [&] { fs::resize_file(path, fs::file_size(path) - 100); },
      [&] { write(path, overwrite_winners()); },
      [&] { run_sql("DROP TABLE winners"); },
      [&] { run_sql("PRAGMA application_id = 0; PRAGMA user_version = 7"); },
      [&] { run_sql("PRAGMA application_id = 0; PRAGMA user_version = 0"); }};

  std::vector<std::string> kept;
  for (const bool is_library : {true, false}) {
    for (const auto& damage : damages) {
      Store(folder).add(winner_at(1));
      damage();
      kept.push_back(text_in(path));
      EXPECT_THAT(is_library ? store::peek_winners(folder, hopper) : Store(folder).winners(),
                  Optional(IsEmpty()));
      EXPECT_EQ(fs::exists(path), !is_library);
      EXPECT_THAT(std::exchange(warnings, {}),
                  ElementsAre(testing::EndsWith(fmt::format(".damaged-{}", kept.size()))));
    }
  }
  for (std::size_t i = 0; i < kept.size(); ++i) {
    EXPECT_TRUE(text_in(beside(fmt::format(".damaged-{}", i + 1))) == kept[i]) << i;
  }
}

TEST_F(StoreTest, LogIsSetAsideWithItsFile) {
  add_and_be_killed();
  const std::string log = text_in(beside("-wal"));
  ASSERT_THAT(log, Not(IsEmpty()));
  fs::resize_file(path, 0);
  EXPECT_THAT(Store(folder).winners(), IsEmpty());
  EXPECT_TRUE(text_in(beside(".damaged-1-wal")) == log);
}

TEST_F(StoreTest, OneThatIsOpenMovesOnToTheNewFile) {
  Store early(folder);
  std::optional<Store> idle(folder);
  early.add(measurement_at(1));
  run_sql("DROP TABLE winners");
  Store late(folder);
  EXPECT_THAT(late.winners(), IsEmpty());
  late.add(measurement_at(2));
  idle.reset();
  early.add(measurement_at(3));
  EXPECT_THAT(times_of(Store(folder).measurements()), ElementsAre(2, 3));
  EXPECT_THAT(warnings, SizeIs(1));
}

TEST_F(StoreTest, GarbledRowIsPassedOver) {
  Store(folder).add(Records{.measurements = {measurement_at(1), measurement_at(2)}});
  run_sql("UPDATE measurements SET outcome = 'tamed' WHERE time = 1");
  EXPECT_THAT(times_of(Store(folder).measurements()), ElementsAre(2));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("'tamed'")));
}

TEST_F(StoreTest, OneFromALaterVersionIsLeftAsItIs) {
  Store(folder).add(winner_at(1));
  run_sql("PRAGMA user_version = 99");
  const std::string before = text_in(path);
  EXPECT_THAT(error_of([&] { Store{folder}; }, Status::system_error), HasSubstr("version 99"));
  for (int i = 0; i < 2; ++i) EXPECT_FALSE(store::peek_winners(folder, hopper));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("version 99")));
  EXPECT_TRUE(text_in(path) == before);
}

TEST_F(StoreTest, ReadOnlyFolderGivesItsWinners) {
  const auto winners_for_a_reader = [this](int) {
    constexpr uid_t nobody = 65534; // the superuser may write anywhere
    if (::geteuid() == 0 && ::setuid(nobody) != 0) return 98;
    const auto peeked = store::peek_winners(folder, hopper);
    return peeked && peeked->size() == Store(folder).winners().size()
               ? static_cast<int>(peeked->size())
               : 0;
  };
  const auto read_only = [&] {
    fs::permissions(folder, fs::perms{0555});
    const int count = in_processes(1, winners_for_a_reader);
    fs::permissions(folder, fs::perms{0755});
    return count;
  };
  fs::permissions(root.path(), fs::perms{0755});
  add_and_be_killed();
  EXPECT_EQ(read_only(), 1) << "with a log";
  fs::remove(beside("-shm"));
  EXPECT_EQ(read_only(), 1) << "without the log's index";
  Store(folder).add(measurement_at(3));
  ASSERT_FALSE(fs::exists(beside("-wal")));
  EXPECT_EQ(read_only(), 1) << "without a log";
}

TEST_F(StoreTest, PeekingMakesNothingAndSeesPastAWriter) {
  EXPECT_THAT(store::peek_winners(folder, hopper), Optional(IsEmpty()));
  EXPECT_FALSE(fs::exists(folder));

  Store(folder).add(winner_at(1));
  store::sqlite::Connection writer(path, SQLITE_OPEN_READWRITE);
  writer.run_script("BEGIN IMMEDIATE; DELETE FROM winners");
  EXPECT_THAT(store::peek_winners(folder, hopper), Optional(SizeIs(1)));
  writer.run_script("ROLLBACK; PRAGMA locking_mode = EXCLUSIVE; DELETE FROM winners");
  EXPECT_FALSE(store::peek_winners(folder, hopper));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("busy")));
}

TEST_F(StoreTest, MarkChangesWithEachWriteAndNotWithAPeek) {
  std::set marks{store::change_mark(folder)};
  {
    Store store(folder);
    for (int i = 0; i < 10; ++i) {
      store.add(winner_at(i));
      EXPECT_TRUE(marks.insert(store::change_mark(folder)).second);
    }
  }
  const std::uint64_t mark = store::change_mark(folder);
  store::peek_winners(folder, hopper);
  EXPECT_EQ(store::change_mark(folder), mark);
}

TEST(Exchange, RecordsComeBackInWhateverOrderTheyWent) {
  Records records = varied_records();
  const std::string text = store::exported(records);
  EXPECT_THAT(text, AllOf(HasSubstr("repair"), HasSubstr("start"), HasSubstr("panel")));

  Records back = store::parse_export("\xEF\xBB\xBF" +
                                     core::edited(text, {.from = "\n", .to = "\r\n"}).value_or(""));
  EXPECT_EQ(store::exported(back), text);
  std::ranges::sort(back.measurements, {}, [](const Measurement& one) { return one.run.time; });
  ASSERT_EQ(back.measurements.size(), records.measurements.size());
  for (std::size_t i = 0; i < back.measurements.size(); ++i) {
    const auto& [run, outcome, seconds] = back.measurements[i];
    expect_same(run, records.measurements[i].run);
    EXPECT_TRUE(run.is_imported);
    EXPECT_EQ(outcome, records.measurements[i].outcome);
    EXPECT_NEAR(seconds, records.measurements[i].seconds, 5e-5 * seconds);
  }
  EXPECT_EQ(back.winners.at(0).untuned_plan, records.winners.at(0).untuned_plan);
  EXPECT_EQ(back.winners.at(0).search, "auto, seed 1");

  std::ranges::reverse(records.measurements);
  EXPECT_EQ(store::exported(records), text);
}

TEST(Exchange, EveryTraitOfADeviceComesBack) {
  for (core::DeviceTraits device : all_described_devices()) {
    device.vendor = "Intel\u00ae \"Corporation\"";
    device.has_f32_denormals = device.is_cpu;
    device.shares_host_memory = !device.is_cpu;
    const auto traits = [](const core::DeviceTraits& one) {
      const auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t] = one;
      return std::tuple(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t);
    };
    EXPECT_TRUE(traits(store::parse_device(store::device_text(device))) == traits(device))
        << device.name;
  }
}

TEST_F(StoreTest, ExportLeavesOutWhatNoImportWouldTake) {
  Records records{.measurements = {measurement_at(1), measurement_at(2), measurement_at(3)}};
  records.measurements[0].run.plan = "[";
  records.measurements[2].seconds = 0;
  EXPECT_THAT(times_of(store::parse_export(store::exported(records)).measurements), ElementsAre(2));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("2 records")));
}

TEST(Exchange, AnythingButConfigsWithinTheirRangesIsRefused) {
  const std::string text = store::exported({.measurements = {measurement_at(1)}});
  const std::vector<std::array<std::string, 3>> cases{
      {"gemmsmith measurements", "recipes", "not a file that"},
      {R"("version":1)", R"("version":2)", "version 2"},
      {R"("groups")", R"("source":"","groups")", R"(key "source")"},
      {R"("vendor")", R"("options":"","vendor")", R"(devices[0]: a device has the key "options")"},
      {R"("m":)", R"("lda":1,"m":)", R"(key "lda")"},
      {"[[0],", R"([[{"kernel":0,"source":""}],)", R"(key "source")"},
      {R"("plain)", R"("__kernel void f() {} plain)", "must read family:name=integer"},
      {R"("plain)", R"("plain:a=b","plain)", "must read family:name=integer"},
      {R"("plain)", R"("plain:a=-1","plain)", "must read family:name=integer"},
      {"H100", R"(\u001b[2J)", "printable"},
      {"H100", R"(\u009b2J)", "printable"},
      {"H100", std::string(257, 'H'), "at most 256"},
      {"nvidia-hopper", "abacus", "architecture is 'abacus'"},
      {":132", ":0", "compute_units is 0"},
      {":132", ":18446744073709551615", "compute_units is 18446744073709551615"},
      {":132", ":132.5", "whole number"},
      {R"(width":1)", R"(width":3)", "power of two"},
      {R"("m":512,)", "", "m is ''"},
      {R"("m":512)", R"("m":0)", "m is '0'"},
      {R"("m":512)", R"("m":512,"batch":1099511627776)", "more than 2^40 elements"},
      {R"("m":512)", R"("m":512,"weights":"int4")", "need a block"},
      {R"("m":512)", R"("m":512,"out_dtype":"c64")", "must be real"},
      {R"("device":0)", R"("device":1)", "device is 1"},
      {"[[0],", "[[1],", "groups[0]: measurements[0]: kernel is 1"},
      {"[[0],", "[[],", "a plan is []"},
      {"[[0],", R"([[{"kernel":0,"start":[513,0,0]}],)", "does not fit"},
      {"[[0],", R"([[{"kernel":0,"panel":[0,1,1]}],)", "does not fit"},
      {"123.46", "0", "in microseconds is 0"},
      {"123.46", "1e999", "not JSON"},
      {"123.46", R"("timed")", "an outcome is 'timed'"},
      {"123.46", std::string(100'000, '['), "nests deeper"},
      {R"("m":512)",
       core::edited(std::string(40, '.'), {.from = ".", .to = R"("m":1,)"}).value_or(""),
       "limit of 32 keys"}};
  for (const auto& [from, to, message] : cases) {
    const std::string bad = core::edited(text, {.from = from, .to = to}).value_or(text);
    EXPECT_THAT(error_of([&] { store::parse_export(bad); }), HasSubstr(message)) << from;
  }
}

TEST(Exchange, ChangedByteIsRefusedOrGivesRecordsThatAreSafeToPlanWith) {
  const std::string text =
      store::exported({.measurements = {measurement_at(1)}, .winners = {winner_at(1)}});
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  constexpr std::string_view bytes = "0019-e.\"[]{},:";
  int accepted = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::string changed = text;
    changed[at] = bytes[random() % bytes.size()];
    try {
      for (const Winner& winner : store::parse_export(changed).winners) {
        accepted +=
            store::read_plan(winner.run.plan, winner.run.subject, winner.run.device) ? 1 : 0;
      }
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), Status::invalid_argument) << changed;
    }
  }
  EXPECT_GT(accepted, 0);
}

void note_all(store::ShapeLog& log) {
  for (const Subject& subject : varied_subjects()) log.note(core::problem_of(subject));
}

/// As the engine would see them: a row has no transpose.
std::vector<Subject> logged_subjects() {
  std::vector<Subject> subjects = varied_subjects();
  for (Subject& subject : subjects) subject = core::subject_of(core::problem_of(subject));
  return subjects;
}

TEST_F(ShapeLogTest, ProcessesAndThreadsWriteOneHeaderAndEachSubjectOnce) {
  const fs::path file = root.path() / "shapes.csv";
  const ScopedVariable variable("GEMMSMITH_SHAPE_LOG", file);
  const auto work = [](int) {
    store::ShapeLog log = store::ShapeLog::from_environment();
    const std::jthread other([&log] { note_all(log); });
    log.note(core::dense_problem(Type::f32, {.m = 8, .n = 8, .k = 0}));
    core::Problem compressed_a = core::dense_problem(Type::f32, {.m = 8, .n = 8, .k = 32});
    compressed_a.a.compression = {.bits = 8, .block = 32};
    log.note(compressed_a);
    note_all(log);
    return 0;
  };
  EXPECT_EQ(in_processes(4, work), 0);
  EXPECT_EQ(std::ranges::count(text_in(file), '\n'), 1 + std::ssize(varied_subjects()));
  EXPECT_EQ(bench::read_subjects(file, varied_subjects()[3]), logged_subjects());
}

TEST_F(ShapeLogTest, FileThatCannotTakeItIsOneWarning) {
  const fs::path notes = root.path() / "notes.txt";
  write(notes, "buy milk\n");
  for (const fs::path& file : {notes, root.path(), folder / "shapes.csv"}) {
    store::ShapeLog log(file);
    note_all(log);
    EXPECT_THAT(std::exchange(warnings, {}), ElementsAre(HasSubstr(file.string())));
  }
  EXPECT_EQ(text_in(notes), "buy milk\n");
}

TEST_F(ShapeLogTest, CutAnywhereItLosesOnlyItsLastLineAndCanGoOn) {
  const fs::path file = root.path() / "shapes.csv";
  const Subject last = logged_subjects()[3];
  const std::string sound =
      fmt::format("{}\n{}\n", store::subject_header, store::subject_text(square));
  const std::string whole = sound + store::subject_text(last);
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    write(file, whole.substr(0, size));
    std::vector<Subject> expected;
    if (size >= sound.size() - 1) expected.push_back(square);
    if (size == whole.size()) expected.push_back(last);
    if (!expected.empty()) {
      EXPECT_EQ(bench::read_subjects(file, last), expected) << size;
    }

    expected.push_back(logged_subjects()[2]);
    store::ShapeLog(file).note(core::problem_of(expected.back()));
    EXPECT_EQ(bench::read_subjects(file, last), expected) << size;
  }
  EXPECT_THAT(warnings, testing::Each(HasSubstr("cut short")));
}

TEST_F(ShapeLogTest, PlainTableTakesTheDefaults) {
  const fs::path file = root.path() / "shapes.csv";
  const Subject defaults{.types = core::types_for(Type::f16, Type::f32), .trans_b = true};
  std::vector<Subject> expected(3, defaults);
  expected[0].shape = expected[1].shape = {.m = 3, .n = 2, .k = 1};
  expected[1].types = core::types_for(Type::f64);
  expected[2].shape = {.m = 4, .n = 5, .k = 6};
  expected[2].trans_b = false;

  write(file, "\xEF\xBB\xBFK;N;M;dtype\r\n1;2;3;\r\n1;2;3;\"F64\"\r\n1;2;3\r\nm;n;k;Trans B\r\n4;5;"
              "6;FALSE");
  EXPECT_EQ(bench::read_subjects(file, defaults), expected);
  write(file, "m,n,k,dtype\n1,2,3,f8\n");
  EXPECT_THAT(error_of([&] { bench::read_subjects(file, defaults); }),
              HasSubstr("shapes.csv: line 2: dtype is 'f8', but must be one of f32, f64"));
}

} // namespace
} // namespace gemmsmith::test
