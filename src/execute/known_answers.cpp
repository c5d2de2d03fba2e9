#include "execute/known_answers.hpp"

#include "core/log.hpp"
#include "core/stopwatch.hpp"
#include "execute/executor.hpp"
#include "kernels/common/packing.hpp"
#include "plan/planner.hpp"
#include "runtime/sha256.hpp"

#include <bit>
#include <cstring>
#include <random>
#include <utility>

namespace gemmsmith::execute {
namespace {

using core::Layout;
using core::Problem;
using Bytes = std::vector<std::byte>;

/// Goes round every ring of stages, and ends in a partial one.
constexpr Index depth = 840;
constexpr std::string_view passed = "passed";

/// Whole numbers that every type of the problem holds exactly, as it does all of their sums.
class KnownProduct {
 public:
  KnownProduct(const Problem& problem, bool needs_low_parts) : shape_(problem.shape) {
    std::minstd_rand random; // NOLINT(*-random-generator-seed): the answer is a fixed one
    const auto fill = [&](std::vector<int>& lines, Index count, Index parity) {
      for (Index at = 0; at < count * shape_.k; ++at) {
        // 2049 takes one bit more than f16 has.
        const int unit = needs_low_parts && at % 2 == parity ? 2049 : 1;
        lines.push_back((static_cast<int>(random() % 3) - 1) * unit);
      }
    };
    fill(a_, shape_.m, 0);
    fill(b_, shape_.n, 1);
  }

  [[nodiscard]] int a(Index row, Index step) const { return a_[place(row, step)]; }
  [[nodiscard]] int b(Index step, Index col) const { return b_[place(col, step)]; }

  [[nodiscard]] int product(Index row, Index col) const {
    int sum = 0;
    for (Index step = 0; step < shape_.k; ++step) sum += a(row, step) * b(step, col);
    return sum;
  }

 private:
  [[nodiscard]] std::size_t place(Index line, Index step) const {
    return static_cast<std::size_t>(line * shape_.k + step);
  }

  core::Shape shape_;
  std::vector<int> a_, b_;
};

/// For a number that `type` holds exactly. The low bytes are its bits.
std::uint64_t bits_of(int value, Type type) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  switch (type) {
    case Type::f64: return std::bit_cast<std::uint64_t>(static_cast<double>(value));
    case Type::bf16: return bits >> 16U;
    case Type::f16:
      return value == 0 ? 0 : (bits >> 16U & 0x8000U) | (((bits << 1U) >> 14U) - (112U << 10U));
    default: return bits;
  }
}

template <class Element>
Bytes encoded(const Layout& layout, Type type, const Element& element) {
  const auto size = static_cast<std::size_t>(core::size_of(type));
  const Index last = core::position(layout, layout.rows - 1, layout.cols - 1);
  Bytes bytes(static_cast<std::size_t>(last + 1) * size);
  for (Index row = 0; row < layout.rows; ++row) {
    for (Index col = 0; col < layout.cols; ++col) {
      const std::uint64_t bits = bits_of(element(row, col), type);
      std::memcpy(&bytes[static_cast<std::size_t>(core::position(layout, row, col)) * size], &bits,
                  size);
    }
  }
  return bytes;
}

/// `count` lines that lie the way round that `like` does, and are as well aligned.
Layout lines_like(const core::Access& like, Index count, Type type) {
  const bool k_contiguous = core::is_k_contiguous(like);
  Layout rows = k_contiguous ? core::dense_rows(count, depth) : core::dense_rows(depth, count);
  if (!kernels::has_aligned_rows(like, core::widest_load_bytes / core::size_of(type)))
    ++rows.row_stride;
  return k_contiguous ? rows : core::transposed(rows);
}

/// Like `like` in all that decides whether the kernel can run it, and usually its programs too.
Call small_call(const kernels::Kernel& kernel, const Problem& like) {
  const core::Shape granule = kernel.family->granule(kernel.config);
  const Index m = granule.m + 8, n = granule.n + 8;
  const Operand c{.layout = core::dense_rows(m, n)};
  // Complex numbers reach the same instructions as real ones.
  const Type real = core::component_of(like.types.operand);
  core::Types types = real == like.types.operand ? like.types : core::types_for(real);
  // 16 bits would not hold the sums of wider operands' answer.
  if (core::size_of(types.operand) > 2) types.addend = types.output = types.operand;
  return {.types = types,
          .shortcut = like.shortcut,
          .beta = like.reads_c ? 1.0 : 0.0,
          .a = {.layout = lines_like(like.a, m, real)},
          .b = {.layout = core::transposed(lines_like(like.b, n, real))},
          .c = c,
          .out = c};
}

bool gives_known_answer(const kernels::Kernel& kernel, const Problem& like, Executor& executor) {
  Call call = small_call(kernel, like);
  const Problem problem = problem_of(call);
  const KnownProduct known(problem, kernel.family->precision(problem) == Precision::split_f16);
  std::vector<cl::Buffer> buffers;
  const auto upload = [&](Operand& operand, Type type, const auto& element) {
    const Bytes bytes = encoded(operand.layout, type, element);
    operand.buffer = buffers.emplace_back(runtime::allocate(executor.queue(), std::ssize(bytes)))();
    runtime::upload(executor.queue(), buffers.back(), 0, bytes);
  };
  upload(call.a, call.types.operand, std::bind_front(&KnownProduct::a, &known));
  upload(call.b, call.types.operand, std::bind_front(&KnownProduct::b, &known));
  upload(call.c, call.types.addend, [](Index, Index) { return 1; });
  upload(call.out, call.types.output, [](Index, Index) { return 4096; });

  // With no repair, which would cover for a kernel that marked everything.
  const plan::Step step{
      .kernel = kernel, .region = {.start = {}, .size = problem.shape}, .panel = problem.shape};
  runtime::wait_for(executor.enqueue(executor.prepare({{step}}, problem), call, true));

  const Bytes expected = encoded(call.out.layout, call.types.output, [&](Index row, Index col) {
    return known.product(row, col) + static_cast<int>(call.beta.real());
  });
  Bytes actual(expected.size());
  runtime::download(executor.queue(), buffers.back(), 0, actual);
  return actual == expected;
}

std::string key_of(const std::string& subject, const runtime::Device& device) {
  return runtime::program_key({.text = subject, .options = "probe " GEMMSMITH_VERSION},
                              device.traits);
}

} // namespace

KnownAnswers::KnownAnswers(runtime::Device device, runtime::DiskCache disk_cache)
    : device_(std::move(device)), disk_cache_(std::move(disk_cache)) {}

void KnownAnswers::require(const plan::Plan& plan, const Problem& problem) {
  for (const plan::Step& step : plan.steps) {
    const auto& [family, config] = step.kernel;
    const std::string reliance = family->reliance(config, problem, device_.traits);
    if (!reliance.empty())
      require(reliance, kernels::basic_form(step.kernel), step.kernel, problem);
  }
}

void KnownAnswers::prove(const kernels::Kernel& kernel, const Problem& problem) {
  // Few slices of k have the same programs as many, and fit a probe's scratch.
  kernels::Kernel probed = kernel;
  for (std::size_t i = 0; const kernels::Parameter& parameter : kernel.family->parameters()) {
    int& value = probed.config[i++];
    if (!parameter.shapes_program) value = std::min(value, parameter.least + 3);
  }
  const Problem small = problem_of(small_call(probed, problem));
  if (const auto reason = kernels::objection(probed, small, device_.traits)) {
    throw KernelFailure(Error(Status::device_error, "it cannot be probed: " + *reason), kernel, 0);
  }
  std::string sources;
  for (const auto& program : probed.family->programs(probed.config, small, device_.traits)) {
    sources += program.source;
  }
  require(fmt::format("tuned program {:.12}", runtime::sha256(sources)), probed, kernel, problem);
}

void KnownAnswers::require(const std::string& reliance, const kernels::Kernel& probed,
                           const kernels::Kernel& kernel, const Problem& problem) {
  try {
    const std::string fault = verdict(reliance, probed, problem);
    if (fault != passed)
      core::fail(Status::device_error, "{} failed its probe: {}", reliance, fault);
  } catch (const Error& error) {
    // Even a shortage of memory rules the kernel out, since less scratch would not help.
    throw KernelFailure(Error(Status::device_error, error.what()), kernel, 0);
  }
}

std::string KnownAnswers::verdict(const std::string& reliance, const kernels::Kernel& kernel,
                                  const Problem& problem) {
  // A pass speaks for all that rely on the same, but a fault may lie with this config alone.
  const std::string own = reliance + " in " + kernels::to_string(kernel);
  const std::scoped_lock lock(mutex_);
  for (const std::string& subject : {reliance, own}) {
    if (const auto known = verdicts_.find(subject); known != verdicts_.end()) return known->second;
    if (auto stored = disk_cache_.load(key_of(subject, device_)))
      return verdicts_[subject] = *stored;
  }

  const core::Stopwatch probing;
  // In a context of its own, because a kernel that faults takes its context with it.
  Executor executor(runtime::open_queue(device_), disk_cache_, plan::probe_bytes);
  std::string found;
  bool is_final = false;
  try {
    found = gives_known_answer(kernel, problem, executor) ? passed : "the result is wrong";
    is_final = true;
  } catch (const Error& error) {
    if (error.status() == Status::out_of_memory) throw;
    found = error.what();
  }
  seconds_probing_ += probing.seconds();
  core::log_info(fmt::format("probed {}: {}", reliance, found));
  const std::string& subject = found == passed ? reliance : own;
  // A driver's error may be that of a busy or resetting card, so other processes try again.
  if (is_final) disk_cache_.store(key_of(subject, device_), found);
  return verdicts_[subject] = found;
}

} // namespace gemmsmith::execute
