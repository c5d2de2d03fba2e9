// Runs a product, or a batch, through the public interface and compares all of its memory with a
// reference.
#pragma once

#include "api/handles.hpp"
#include "gemmsmith/gemmsmith.hpp"
#include "support/helpers.hpp"

#include <functional>

namespace gemmsmith::test {

using core::Index;
using core::Shape;

/// On the device under test. Tests that need no fresh one share it, and so its programs.
const Context& shared_context();

/// Treats the device under test as `count` cards with memory of their own.
Context copying_context(const ContextOptions& options = {}, int count = 1);

inline execute::Engine& engine_of(const Context& context) { return context.raw()->engine; }
inline const core::DeviceTraits& tested_device() { return engine_of(shared_context()).device(); }

/// f32, and f64 if the device has it.
std::vector<Type> supported_types();

/// How an operand lies in its memory, which ends at its last element unless `trailing` says more.
struct Placement {
  bool by_columns = false;
  Index offset = 0;
  Index line_multiple = 1; ///< the leading dimension is rounded up to this,
  Index gap = 0;           ///< and then grown by this
  Index step = 1;          ///< between neighbours in a line; may be negative
  Index trailing = 0;
  bool on_host = false;
};

struct Bias {
  bool is_column = false;
  std::optional<Type> type{}; ///< if not the output's
  Index stride = 1, offset = 0;
  bool on_host = false;
};

/// Listed matrices lie in a shuffled order. Varied ones too, and go as a group: the first has the
/// trial's shape, and each size of the others is over half of that.
struct Batch {
  using Kind = core::Batch::Kind;

  Kind kind = Kind::single;
  Index count = 1;
  /// Between matrices, after rounding up to their line_multiple. Without one, the library may fold
  /// a strided batch that shares A or B into a single product.
  Index gap = 0;
  bool shares_a = false, shares_b = false, shares_c_input = false, shares_bias = false;
};

/// Asked for each kind of launch.
using PlanMaker = std::function<plan::Plan(const core::Problem&)>;

/// Memory that the call must not read holds NaN, and memory around the output must not change.
struct Trial {
  Type type = Type::f32;              ///< of A and B
  std::optional<Type> output_type{};  ///< if not theirs
  std::optional<Type> c_input_type{}; ///< if not the output's
  Accuracy accuracy = Accuracy::full;
  core::Method method{};
  bool may_give_way = false; ///< else an algorithm that is named must be the one that runs
  double density = 1;        ///< of A, before the zeros that random integers have anyway
  std::optional<Precision> shortcut{}; ///< taken without a check, and allowed its rounding
  Shape shape;
  Placement a{}, b{}, out{};
  std::optional<Placement> c_input{};
  std::complex<double> alpha = 1, beta = 0;
  bool conjugate_a = false, conjugate_b = false;
  /// Compressed from where its placement puts it, and shared by a whole batch.
  core::Compression compress_a{}, compress_b{};
  std::optional<Bias> bias{};
  Activation activation = Activation::none;
  Batch batch{};
  /// Small integers, and an exact comparison after one rounding; else random reals, held to the
  /// element bound.
  bool exact = true;
  unsigned seed = 1;
  PlanMaker plan{}; ///< without one, the planner chooses
};

testing::AssertionResult passes(const Trial& trial, const Context& context = shared_context());

/// The activation's defining formula.
long double activated(Activation activation, long double x);

/// How far from that a kernel may be, as docs/accuracy.md states it.
long double activation_allowance(Activation activation, long double x, Type sum);

/// For Trial::plan: `kernel` alone, in panels of at most `panel` if given.
PlanMaker using_kernel(const kernels::Kernel& kernel, std::optional<Shape> panel = {});

/// As kernels::parse_kernel reads it, adapted to what the driver can compile.
kernels::Kernel kernel_named(const std::string& text, Type type = Type::f32);

/// The largest and the smallest default of each matrix family that the device has for these types.
/// Where it has none, the emulated form.
std::vector<kernels::Kernel> matrix_kernels(Type type, std::optional<Precision> shortcut = {});

/// A dense f32 matrix on the device.
class DeviceMatrix {
 public:
  DeviceMatrix(const Context& context, Index rows, Index cols, float value);

  [[nodiscard]] View view() const { return row_major(pointer(), rows_, cols_); }
  [[nodiscard]] DevicePointer<float> pointer() const { return {.buffer = buffer_()}; }
  [[nodiscard]] const cl::Buffer& buffer() const { return buffer_; }

  /// Through a queue of its own, so that only events order it after the context's work.
  [[nodiscard]] std::vector<float> read() const;

 private:
  runtime::Queue queue_;
  Index rows_, cols_;
  cl::Buffer buffer_;
};

} // namespace gemmsmith::test
