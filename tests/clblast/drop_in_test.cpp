// Runs on the device that GEMMSMITH_DEVICE names.
#include "clblast/spy.hpp"
#include "clblast/trial.hpp"

#include <clblast_c.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <span>
#include <thread>

namespace gemmsmith::test {
namespace {

using enum StatusCode;
using enum Transpose;
using std::size_t;

constexpr std::array forms{Form::single, Form::strided, Form::listed};

/// CLBlast does no product that the test has not claimed.
class DropIn : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_FALSE(clblast_has_multiplied());
    spy.refuses_builds = false;
    spy.launches_left = INT_MAX;
  }

  /// Since the last time of asking.
  static bool clblast_has_multiplied() { return spy.clblast_launches.exchange(0) > 0; }

  cl_command_queue queue() const { return queue_.get(); }

 private:
  Owner<cl_command_queue> queue_ = new_queue();
};

using Products = DropIn;
using Statuses = DropIn;
using HandOver = DropIn;

class Queues : public DropIn {
 protected:
  void SetUp() override { clblast::ClearCache(); }

  /// Each product has scalars of its own, so a listed batch needs no program but a single one's.
  static Trial trial_on(cl_command_queue queue, Form form = Form::single) {
    return {drop_in(form), queue, {.count = 3}};
  }
};

TEST_F(Products, EveryEntryPointIsExact) {
  for (const Entry& entry : all_entries()) {
    const Trial trial(entry, queue(), {.layout = Layout::kColMajor, .a_transpose = kYes});
    EXPECT_EQ(trial.run(), "");
  }
}

TEST_F(Products, EveryLayoutAndTransposeIsExact) {
  for (const Entry& entry : all_entries()) {
    if (entry.name != "CLBlastSgemm" && entry.name != "CLBlastCgemm") continue;
    for (const Layout layout : {Layout::kRowMajor, Layout::kColMajor}) {
      for (const Transpose a : {kNo, kYes, kConjugate}) {
        for (const Transpose b : {kNo, kYes, kConjugate}) {
          const Trial trial(entry, queue(), {.layout = layout, .a_transpose = a, .b_transpose = b});
          EXPECT_EQ(trial.run(), "") << testing::PrintToString(std::tuple{layout, a, b});
        }
      }
    }
  }
}

TEST_F(Products, AZeroScalarIgnoresNan) {
  for (const Form form : forms) {
    EXPECT_EQ(Trial(drop_in(form), queue(), {.betas = {0, 1}}).run(), "");
    EXPECT_EQ(Trial(drop_in(form), queue(), {.alphas = {0, 1}}).run(), "");
  }
}

TEST_F(Products, AStrideMayBeZeroOrStepBackwards) {
  Trial trial(drop_in(Form::strided), queue());
  Arguments& x = trial.arguments;
  x.a.stride = 0;
  x.b.offsets[0] = x.b.offsets.back();
  x.b.stride = -x.b.stride;
  EXPECT_EQ(trial.run(), "");
}

TEST_F(Products, TheRowsOfAListedInputMayOverlap) {
  Trial trial(drop_in(Form::listed), queue());
  trial.arguments.a.ld = 0;
  EXPECT_EQ(trial.run(), "");
}

TEST_F(Products, TheTemporaryBufferIsOneElement) {
  cl_command_queue handle = queue();
  size_t element_bytes = 0;
  for (const auto& [size_of_buffer, expected] : {std::pair{&CLBlastSGemmTempBufferSize, 4U},
                                                 {&CLBlastDGemmTempBufferSize, 8U},
                                                 {&CLBlastCGemmTempBufferSize, 8U},
                                                 {&CLBlastZGemmTempBufferSize, 16U},
                                                 {&CLBlastHGemmTempBufferSize, 2U}}) {
    EXPECT_EQ(size_of_buffer(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, 4001,
                             4001, 4001, 0, 4001, 0, 4001, 0, 4001, &handle, &element_bytes),
              CLBlastSuccess);
    EXPECT_EQ(element_bytes, expected);
  }
}

using Fault = std::pair<const char*, void (*)(Arguments&)>;

constexpr std::array<Fault, 15> faults{{
    {"no queue", [](Arguments& x) { x.queue = nullptr; }},
    {"count 0", [](Arguments& x) { x.count = 0; }},
    {"C's stride 0", [](Arguments& x) { x.c.stride = 0; }},
    {"m 0", [](Arguments& x) { x.m = 0; }},
    {"n 0", [](Arguments& x) { x.n = 0; }},
    {"k 0", [](Arguments& x) { x.k = 0; }},
    {"A's ld", [](Arguments& x) { x.a.ld = 2; }},
    {"B's ld", [](Arguments& x) { x.b.ld = 2; }},
    {"C's ld", [](Arguments& x) { x.c.ld = 2; }},
    {"no A", [](Arguments& x) { x.a.buffer = nullptr; }},
    {"no B", [](Arguments& x) { x.b.buffer = nullptr; }},
    {"no C", [](Arguments& x) { x.c.buffer = nullptr; }},
    {"A's last", [](Arguments& x) { x.a.offsets.back() = x.a.stride = 1000; }},
    {"B's first", [](Arguments& x) { x.b.offsets.front() = 1000; }},
    {"C's first", [](Arguments& x) { x.c.offsets.front() = 1000; }},
}};

TEST_F(Statuses, AreThoseOfClblastForAnyTwoFaults) {
  for (const Form form : forms) {
    const Entry clblast = original(form);
    const Trial trial(drop_in(form), queue());
    for (const Fault& fault : faults) {
      const auto& [first, spoil_first] = fault;
      for (const auto& [second, spoil_second] : std::span{&fault, faults.end()}) {
        Arguments spoilt = trial.arguments;
        spoil_first(spoilt);
        spoil_second(spoilt);
        // CLBlast prints some of its errors.
        testing::internal::CaptureStderr();
        const StatusCode expected = clblast.call(spoilt);
        testing::internal::GetCapturedStderr();
        EXPECT_EQ(clblast_has_multiplied(), expected == kSuccess);
        EXPECT_EQ(drop_in(form).call(spoilt), expected)
            << drop_in(form).name << " with " << first << " and " << second;
      }
    }
    clFinish(queue());
  }
}

TEST_F(Statuses, AMatrixMayEndAtTheEndOfItsBufferButNotPastIt) {
  for (const Entry& entry : all_entries()) {
    Trial trial(entry, queue(), {.layout = Layout::kColMajor, .a_transpose = kYes});
    Arguments& x = trial.arguments;
    const size_t after_the_last = x.c.stride - ((x.n - 1) * x.c.ld + x.m);
    for (size_t& offset : x.c.offsets) offset += after_the_last + 1;
    EXPECT_EQ(trial.call(), kInsufficientMemoryC) << entry.name;
    for (size_t& offset : x.c.offsets) --offset;
    EXPECT_EQ(trial.run(), "");
  }
}

TEST_F(Statuses, SizesThatWrapAreTooLargeAndLeaveTheEventAlone) {
  const Trial trial(drop_in(Form::strided), queue(), {.count = 5});
  cl_event event = nullptr;
  const auto status_after = [&](void (*spoil)(Arguments&)) {
    Arguments spoilt = trial.arguments;
    spoilt.event = &event;
    spoil(spoilt);
    return drop_in(Form::strided).call(spoilt);
  };
  EXPECT_EQ(status_after([](Arguments& x) { x.a.offsets[0] = SIZE_MAX; }), kInsufficientMemoryA);
  EXPECT_EQ(status_after([](Arguments& x) { x.b.ld = 1UL << 63U; }), kInsufficientMemoryB);
  EXPECT_EQ(status_after([](Arguments& x) { x.c.stride = 1UL << 62U; }), kInsufficientMemoryC);
  EXPECT_EQ(status_after([](Arguments& x) { x.c.stride = -x.c.stride; }), kInsufficientMemoryC);
  EXPECT_EQ(event, nullptr);
}

TEST_F(Statuses, ALackOfDoublesComesBeforeAnyOtherFault) {
  std::vector<char> extensions(1U << 16U);
  clGetDeviceInfo(chosen_device(), CL_DEVICE_EXTENSIONS, extensions.size(), extensions.data(),
                  nullptr);
  const bool has_doubles = std::strstr(extensions.data(), "cl_khr_fp64") != nullptr;
  for (const Entry& entry : all_entries()) {
    Trial trial(entry, queue());
    trial.arguments.m = 0;
    const bool needs_doubles = entry.element == Element::f64 || entry.element == Element::c128;
    EXPECT_EQ(trial.call(), needs_doubles && !has_doubles ? kNoDoublePrecision : kInvalidDimension)
        << entry.name;
  }
}

TEST_F(Statuses, NullListsAreInvalid) {
  const Trial trial(drop_in(Form::listed), queue());
  Arguments no_offsets = trial.arguments, no_betas = trial.arguments;
  no_offsets.b.offsets = std::vector<size_t>{};
  no_betas.betas.clear();
  EXPECT_EQ(drop_in(Form::listed).call(std::move(no_offsets)), kInvalidValue);
  EXPECT_EQ(drop_in(Form::listed).call(std::move(no_betas)), kInvalidValue);
}

TEST_F(HandOver, OtherRoutinesAreClblasts) {
  // By a symmetric matrix of one element, which CLBlast multiplies with its GEMM kernels.
  Trial trial(drop_in(Form::single), queue(), {.m = 1, .k = 1, .alphas = {2}, .betas = {3}});
  Arguments& x = trial.arguments;
  ASSERT_EQ(CLBlastSsymm(CLBlastLayoutRowMajor, CLBlastSideLeft, CLBlastTriangleUpper, x.m, x.n, 2,
                         x.a.buffer, x.a.offsets[0], x.a.ld, x.b.buffer, x.b.offsets[0], x.b.ld, 3,
                         x.c.buffer, x.c.offsets[0], x.c.ld, &x.queue, nullptr),
            CLBlastSuccess);
  EXPECT_EQ(trial.mistake(queue()), "");
  EXPECT_TRUE(clblast_has_multiplied());
}

TEST_F(HandOver, AProductInPlaceGoesToClblast) {
  for (const Entry& entry : all_entries()) {
    // CLBlast has halves on few devices, and the rest would only take time to compile.
    if (entry.element != Element::f32 && entry.name != "CLBlastCgemm") continue;
    Trial trial(entry, queue(), {.n = 1, .k = 1});
    cl_event event = nullptr;
    trial.arguments.event = &event;
    trial.arguments.a = trial.arguments.c;
    EXPECT_EQ(trial.run(), "");
    EXPECT_NE(Owner<cl_event>{event}, nullptr) << entry.name;
    EXPECT_TRUE(clblast_has_multiplied()) << entry.name;
  }
}

TEST_F(HandOver, OnlyTheRefusedPartOfABatchGoes) {
  Trial trial(drop_in(Form::listed), queue(), {.n = 1, .k = 1, .alphas = {1, 2}, .betas = {3}});
  Arguments& x = trial.arguments;
  x.count = 3;
  x.a = x.c;
  // The second product is in place, and the others read the matrix that none writes.
  x.a.offsets[0] = x.a.offsets[2] = x.c.offsets[3];
  EXPECT_EQ(trial.run(), "");
  EXPECT_EQ(spy.clblast_launches.exchange(0), 1);
}

TEST_F(HandOver, ClblastIsNotGivenTheSmallTemporaryBuffer) {
  cl_device_id device = chosen_device();
  std::unordered_map<std::string, size_t> usual;
  constexpr auto single = clblast::Precision::kSingle;
  ASSERT_EQ(clblast::RetrieveParameters(device, "GemmRoutine", single, usual), kSuccess);
  // It then needs a temporary buffer at any size.
  clblast::OverrideParameters(device, "GemmRoutine", single, {{"XGEMM_MIN_INDIRECT_SIZE", 0}});

  const Owner<cl_mem> small{clCreateBuffer(shared_context(), 0, sizeof(float), nullptr, nullptr)};
  Trial trial(drop_in(Form::single), queue(), {.n = 1, .k = 1});
  trial.arguments.a = trial.arguments.c;
  trial.arguments.temp_buffer = small.get();
  EXPECT_EQ(original(Form::single).call(trial.arguments), kInsufficientMemoryTemp);
  EXPECT_EQ(trial.run(), "");
  EXPECT_TRUE(clblast_has_multiplied());
  clblast::OverrideParameters(device, "GemmRoutine", single, usual);
}

TEST_F(HandOver, ManySmallProductsWithScalarsOfTheirOwnGoUnlessTheyAreHalves) {
  const Recipe seventeen_pairs{.count = 17, .alphas = {1, 2, 3}, .betas = {1, 2, 3, 4, 5, 6, 7}};
  for (const Entry& entry : all_entries()) {
    if (entry.name != "CLBlastSgemmBatched" && entry.name != "CLBlastHgemmBatched") continue;
    EXPECT_EQ(Trial(entry, queue(), seventeen_pairs).run(), "");
    EXPECT_EQ(clblast_has_multiplied(), entry.element == Element::f32);
  }
}

TEST_F(HandOver, ClblastStepsInIfNoKernelBuildsUntilTheCacheIsCleared) {
  // CLBlast keeps its program, and a new queue's context has none yet.
  EXPECT_EQ(Trial(original(Form::single), queue()).run(), "");
  EXPECT_TRUE(clblast_has_multiplied());
  for (const bool refuses : {true, false}) {
    spy.refuses_builds = refuses;
    EXPECT_EQ(Trial(drop_in(Form::single), queue()).run(), "");
    EXPECT_TRUE(clblast_has_multiplied());
  }
  clblast::ClearCache();
  EXPECT_EQ(Trial(drop_in(Form::single), queue()).run(), "");
}

TEST_F(HandOver, AFailureAfterTheFirstWriteIsAnError) {
  // So little that the batch takes several launches.
  ::setenv("GEMMSMITH_MEMORY_LIMIT", "16K", 1);
  const Recipe many{.count = 40, .alphas = {1}, .betas = {2}};
  EXPECT_EQ(Trial(drop_in(Form::listed), queue(), many).run(), "");
  ::unsetenv("GEMMSMITH_MEMORY_LIMIT");
  spy.launches_left = 1;
  EXPECT_EQ(Trial(drop_in(Form::listed), queue(), many).call(), kUnknownError);
  clFinish(queue());
}

cl_int state_of(cl_event event) {
  cl_int state = CL_INVALID_EVENT;
  clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr);
  return state;
}

cl_uint references_to(cl_command_queue queue) {
  cl_uint count = 0;
  clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, nullptr);
  return count;
}

/// A driver's own threads may let go of their last command a moment after it ends.
bool is_only_ours(cl_command_queue queue) {
  for (int tries = 0; tries < 1000 && references_to(queue) > 1; ++tries) ::usleep(10'000);
  return references_to(queue) == 1;
}

TEST_F(Queues, TheCallDoesNotWaitAndItsEventCoversAllOfIt) {
  for (const int properties : {0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}) {
    const auto worker =
        new_queue(shared_context(), static_cast<cl_command_queue_properties>(properties));
    for (const Form form : {Form::single, Form::listed}) {
      // The gate is for a launch of the product, not for one that prepares its kernel.
      ASSERT_EQ(trial_on(worker.get(), form).run(), "");
      const Owner<cl_event> gate{clCreateUserEvent(shared_context(), nullptr)};
      spy.gate = gate.get();
      Trial trial = trial_on(worker.get(), form);
      cl_event event = nullptr;
      trial.arguments.event = &event;
      ASSERT_EQ(trial.call(), kSuccess);
      const Owner<cl_event> owned{event};

      // Time for the launches that are not held back to end.
      ::usleep(100'000);
      EXPECT_GT(state_of(event), CL_COMPLETE);
      EXPECT_EQ(clSetUserEventStatus(gate.get(), CL_COMPLETE), CL_SUCCESS);
      EXPECT_EQ(clWaitForEvents(1, &event), CL_SUCCESS);
      EXPECT_EQ(trial.mistake(queue()), "");
    }
  }
}

TEST_F(Queues, ClearCacheLetsGoOfTheQueueButNotOfTheCallersEvent) {
  for (const auto clear : {+[] { return static_cast<int>(CLBlastClearCache()); },
                           +[] { return static_cast<int>(clblast::ClearCache()); }}) {
    cl_event event = nullptr;
    {
      Trial trial = trial_on(queue(), Form::listed);
      trial.arguments.event = &event;
      ASSERT_EQ(trial.call(), kSuccess);
      EXPECT_EQ(clear(), 0);
      EXPECT_EQ(clWaitForEvents(1, &event), CL_SUCCESS);
      EXPECT_EQ(trial.mistake(queue()), "");
    }
    EXPECT_EQ(clReleaseEvent(event), CL_SUCCESS);
    EXPECT_TRUE(is_only_ours(queue()));
  }
}

TEST_F(Queues, MemoryStaysFlatOverReleasedQueuesAndContexts) {
  const auto heap_after = [](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      const auto context = new_context();
      const auto own = new_queue(context.get());
      EXPECT_EQ(trial_on(own.get()).run(), "");
    }
    const struct mallinfo2 heap = ::mallinfo2();
    return heap.uordblks + heap.hblkhd;
  };
  const size_t before = heap_after(6);
  EXPECT_LT(heap_after(20), before + (2U << 20U));
}

TEST_F(Queues, OnlyTheLatest64AreRetained) {
  std::vector<Owner<cl_command_queue>> queues(65);
  for (auto& each : queues) {
    each = new_queue();
    // A product that changes nothing needs no program.
    EXPECT_EQ(Trial(drop_in(Form::single), each.get(), {.alphas = {0}, .betas = {1}}).call(),
              kSuccess);
  }
  EXPECT_TRUE(is_only_ours(queues[0].get()));
  EXPECT_GT(references_to(queues[1].get()), 1U);
}

TEST_F(Queues, ThoseThatTakeTurnsComeToKeepTheirContexts) {
  std::vector<Owner<cl_command_queue>> queues(6);
  for (auto& each : queues) each = new_queue();
  for (int round = 0; round < 3; ++round) {
    spy.refuses_builds = round == 2;
    for (const auto& each : queues) EXPECT_EQ(trial_on(each.get()).run(), "");
  }
}

TEST_F(Queues, ThreadsMayShareAQueueAndClearTheCache) {
  const auto work = [this] {
    for (int round = 0; round < 4; ++round) {
      EXPECT_EQ(trial_on(queue(), Form::listed).run(), "");
      EXPECT_EQ(trial_on(new_queue().get()).run(), "");
      if (round == 1) clblast::ClearCache();
    }
  };
  const std::array threads{std::jthread{work}, std::jthread{work}, std::jthread{work},
                           std::jthread{work}};
}

} // namespace
} // namespace gemmsmith::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  // CLBlast would release its programs at exit, when Oclgrind has freed the state of this thread.
  clblast::ClearCache();
  // A filter that matches nothing must not pass.
  return testing::UnitTest::GetInstance()->test_to_run_count() > 0 ? status : 1;
}
