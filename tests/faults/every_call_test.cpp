// Fails each of the library's calls to the driver in turn, once and for good.
#include "faults/layer.hpp"
#include "gemmsmith/gemmsmith.hpp"
#include "support/helpers.hpp"

#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <unistd.h>

#include <cmath>

namespace gemmsmith::test {
namespace {

using layer::Kind;
using Index = std::int64_t;
using Values = std::vector<float>;

constexpr Index m = 96, n = 80, k = 144;

struct Operands {
  View a, b, c;
};

/// Makes one call, or a few, that add A times B to C.
using Multiply = std::function<Result(const Context&, const Operands&)>;

struct Scenario {
  std::string name;
  Multiply multiply;
  bool is_on_host = false;
  bool copies = false; ///< even on a device that could work in the host's memory
  int queues = 1;
  bool is_out_of_order = false;
  std::uint64_t memory_limit = 0;
  float slack = 0; ///< for an algorithm that is not exact on integers
};

void PrintTo(const Scenario& scenario, std::ostream* to) { // NOLINT(*-identifier-naming)
  *to << scenario.name;
}

/// Small integers, of rank 2.
Values integers(Index rows, Index cols) {
  Values values;
  values.reserve(static_cast<std::size_t>(rows * cols));
  for (Index i = 0; i < rows * cols; ++i)
    values.push_back(static_cast<float>(i / cols % 5 - i % cols % 3));
  return values;
}

const Values& expected() {
  static const Values sums = [] {
    const Values a = integers(m, k), b = integers(k, n);
    Values c = integers(m, n);
    for (std::size_t i = 0; i < c.size(); ++i) {
      for (std::size_t step = 0; step < k; ++step)
        c[i] += a[i / n * k + step] * b[step * n + i % n];
    }
    return c;
  }();
  return sums;
}

cl::Device tested_device() {
  static const auto& any = *new Context;
  return cl::CommandQueue(any.queue(), /*retainObject=*/true).getInfo<CL_QUEUE_DEVICE>();
}

/// The caller's side of a scenario: its queues and its matrices.
class Stage {
 public:
  explicit Stage(const Scenario& scenario) : scenario_(&scenario) {
    for (int i = 0; i < scenario.queues; ++i) {
      queues_.emplace_back(cl::Context(tested_device()), tested_device(),
                           scenario.is_out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
    }
    if (scenario.is_on_host) return;
    for (Values* values : {&a_, &b_, &c_}) {
      buffers_.emplace_back(queues_[0].getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_COPY_HOST_PTR,
                            values->size() * sizeof(float), values->data());
    }
  }

  [[nodiscard]] Context make_context() const {
    const ScopedVariable disabled("GEMMSMITH_DISABLE", scenario_->copies ? "zero-copy" : "");
    std::vector<cl_command_queue> handles(queues_.size());
    std::ranges::transform(queues_, handles.begin(), [](const auto& queue) { return queue(); });
    return Context(handles, {.memory_limit = scenario_->memory_limit});
  }

  void multiply(const Context& context) {
    scenario_
        ->multiply(context,
                   {.a = view(0, a_, m, k), .b = view(1, b_, k, n), .c = view(2, c_, m, n)})
        .wait();
  }

  /// A call on host operands must have left them alone by the time that it returns.
  Values read_c() {
    if (scenario_->is_on_host) return c_;
    queues_[0].finish();
    Values values(c_.size());
    queues_[0].enqueueReadBuffer(buffers_[2], CL_TRUE, 0, c_.size() * sizeof(float), values.data());
    return values;
  }

  void reset_c() {
    std::ranges::copy(integers(m, n), c_.begin());
    if (scenario_->is_on_host) return;
    queues_[0].enqueueWriteBuffer(buffers_[2], CL_TRUE, 0, c_.size() * sizeof(float), c_.data());
    queues_[0].finish();
  }

  [[nodiscard]] bool is_right(const Values& c) const {
    return std::ranges::equal(c, expected(), [this](float actual, float wanted) {
      return std::abs(actual - wanted) <= scenario_->slack;
    });
  }

 private:
  View view(std::size_t index, Values& values, Index rows, Index cols) const {
    if (scenario_->is_on_host) return row_major(values.data(), rows, cols);
    return row_major(DevicePointer<float>{.buffer = buffers_[index]()}, rows, cols);
  }

  const Scenario* scenario_;
  Values a_ = integers(m, k), b_ = integers(k, n), c_ = integers(m, n);
  std::vector<cl::CommandQueue> queues_;
  std::vector<cl::Buffer> buffers_;
};

void expect_clear(const Error& error, Kind kind, const Values& c) {
  using testing::AnyOf;
  const std::string message = error.what();
  EXPECT_THAT(error.status(), AnyOf(Status::out_of_memory, Status::device_error)) << message;
  EXPECT_THAT(message, AnyOf(HasSubstr("CL_"), HasSubstr("OpenCL status")));
  // Nobody can know how far the work has come that a failed wait was for.
  if (kind != Kind::wait && c != integers(m, n)) {
    EXPECT_THAT(message, AnyOf(HasSubstr("Done:"), HasSubstr("partly stored")));
  }
}

/// False if there were too few calls for the fault to strike.
bool survives(const Scenario& scenario, const layer::Fault& fault) {
  SCOPED_TRACE(testing::Message() << "call " << fault.after << (fault.persists ? " and on" : ""));
  ::alarm(300); // a hang ends the process
  Stage stage(scenario);
  std::optional<Context> context;
  std::optional<Error> failure;
  layer::inject(fault);
  try {
    stage.multiply(context.emplace(stage.make_context()));
  } catch (const Error& error) {
    failure = error;
  }
  const bool has_struck = layer::heal();
  const Values c = stage.read_c();
  if (failure) {
    EXPECT_TRUE(has_struck) << failure->what();
    expect_clear(*failure, fault.kind, c);
  } else {
    EXPECT_TRUE(stage.is_right(c));
  }
  if (context) {
    stage.reset_c();
    EXPECT_NO_THROW(stage.multiply(*context)) << "afterwards";
    EXPECT_TRUE(stage.is_right(stage.read_c())) << "afterwards";
  }
  ::alarm(0);
  return has_struck;
}

/// GEMMSMITH_FAULT_STEP leaves out calls after the first few, for a quicker run.
int step() {
  const char* const setting = std::getenv("GEMMSMITH_FAULT_STEP");
  return setting != nullptr ? std::stoi(setting) : 1;
}

class EveryCall : public testing::TestWithParam<Scenario> {
 protected:
  static void fail_each(Kind kind) {
    tested_device();
    int struck = 0;
    for (const bool persists : {false, true}) {
      for (int after = 0; !HasFailure(); after += after < 2 ? 1 : step(), ++struck) {
        const layer::References before = layer::references();
        const bool has_struck =
            survives(GetParam(), {.kind = kind, .after = after, .persists = persists});
        EXPECT_EQ(layer::references(), before) << "after call " << after;
        if (!has_struck) break;
      }
    }
    RecordProperty("faults", struck);
    // A product in buffers may need no memory and no transfer.
    if (GetParam().is_on_host || (kind != Kind::allocation && kind != Kind::transfer)) {
      EXPECT_GT(struck, 0);
    }
  }
};

TEST_P(EveryCall, Allocation) { fail_each(Kind::allocation); }
TEST_P(EveryCall, Build) { fail_each(Kind::build); }
TEST_P(EveryCall, Launch) { fail_each(Kind::launch); }
TEST_P(EveryCall, Transfer) { fail_each(Kind::transfer); }
TEST_P(EveryCall, Wait) { fail_each(Kind::wait); }

Multiply with(GemmOptions options) {
  options.beta = 1;
  return [options](const Context& context, const Operands& all) {
    return gemm(context, all.a, all.b, all.c, options);
  };
}

View rows_of(const View& whole, Index first, Index count) {
  gemmsmith_view part = whole.raw();
  part.offset += static_cast<std::size_t>(first * part.row_stride);
  part.rows = count;
  return View{part};
}

Result as_a_group(const Context& context, const Operands& all) {
  std::vector<Product> group;
  for (const auto& [first, count] : {std::pair{0, 64}, {64, 12}, {76, 12}, {88, 8}}) {
    group.push_back(
        {.a = rows_of(all.a, first, count), .b = all.b, .c = rows_of(all.c, first, count)});
  }
  return gemm(context, group, {.beta = 1});
}

template <class Prepare>
Multiply with_b_from(Prepare prepare) {
  return [prepare](const Context& context, const Operands& all) {
    return gemm(context, all.a, prepare(context, all.b).view(), all.c, {.beta = 1});
  };
}

std::vector<Scenario> scenarios() {
  constexpr std::uint64_t few_tiles = 160 << 10;
  const Multiply plainly = with({});
  const Multiply by_strassen = with({.algorithm = Algorithm::strassen});
  return {{.name = "Buffers", .multiply = plainly},
          {.name = "OutOfOrder", .multiply = by_strassen, .is_out_of_order = true},
          {.name = "Host", .multiply = plainly, .is_on_host = true},
          {.name = "Streamed",
           .multiply = plainly,
           .is_on_host = true,
           .copies = true,
           .memory_limit = few_tiles},
          {.name = "TwoDevices",
           .multiply = plainly,
           .is_on_host = true,
           .copies = true,
           .queues = 2,
           .memory_limit = few_tiles},
          {.name = "Group", .multiply = as_a_group},
          {.name = "HostGroup", .multiply = as_a_group, .is_on_host = true, .copies = true},
          {.name = "Tolerance", .multiply = with({.accuracy = 1e-3})},
          {.name = "Strassen", .multiply = by_strassen},
          {.name = "Sparse", .multiply = with({.algorithm = Algorithm::sparse})},
          {.name = "LowRank",
           .multiply = with({.accuracy = 1e-3, .algorithm = Algorithm::low_rank}),
           .slack = 0.5},
          {.name = "Packed", .multiply = with_b_from([](const Context& context, const View& b) {
                               return pack(context, b, Side::right);
                             })},
          {.name = "Compressed",
           .multiply = with_b_from([](const Context& context, const View& b) {
             return compress(context, b, Side::right);
           }),
           .slack = 8},
          {.name = "Factored",
           .multiply = with_b_from(
               [](const Context& context, const View& b) { return factor(context, b); }),
           .slack = 0.5}};
}

INSTANTIATE_TEST_SUITE_P(Faults, EveryCall, testing::ValuesIn(scenarios()),
                         testing::PrintToStringParamName());

} // namespace
} // namespace gemmsmith::test
