#include "python/native/engine.hpp"

#include "gemmsmith/gemmsmith.hpp"
#include "python/native/buffers.hpp"
#include "python/native/driver.hpp"
#include "python/native/interpreter.hpp"
#include "python/native/view.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <bit>

namespace gemmsmith::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

/// A tolerance, or else whether it is strict.
using RawAccuracy = std::tuple<std::optional<double>, bool>;

Accuracy accuracy_of(const RawAccuracy& raw) {
  const auto& [tolerance, is_strict] = raw;
  if (tolerance) return *tolerance;
  return is_strict ? Accuracy::strict : Accuracy::full;
}

std::optional<ConstView> optional_view(nb::handle view) {
  return view.is_none() ? std::nullopt : std::optional<ConstView>{read_view(view)};
}

Context open(const std::string& device, Address queue, const ContextOptions& options) {
  const WithoutGil released;
  return queue != 0 ? Context{std::bit_cast<cl_command_queue>(queue), options}
                    : Context{device, options};
}

class Engine {
 public:
  Engine(const std::string& device, Address queue, std::uint64_t memory_limit, bool reproducible,
         const std::vector<double>& shares)
      : context_(std::make_shared<Context>(
            open(device, queue,
                 {.memory_limit = memory_limit, .reproducible = reproducible, .shares = shares}))),
        buffers_(std::make_shared<BufferCache>(context_)) {}

  [[nodiscard]] const Context& context() const { return *context_; }
  [[nodiscard]] cl_command_queue queue() const { return context_->queue(); }

  std::unique_ptr<Buffer> allocate(std::size_t bytes) {
    return std::make_unique<Buffer>(buffers_, bytes);
  }

  std::shared_ptr<Result> multiply(nb::handle a, nb::handle b, nb::handle out, nb::handle c,
                                   nb::handle bias, std::complex<double> alpha,
                                   std::complex<double> beta, gemmsmith_activation activation,
                                   const RawAccuracy& accuracy, gemmsmith_algorithm algorithm,
                                   int levels) {
    const View left = read_view(a), right = read_view(b), product = read_view(out);
    const GemmOptions options{.alpha = alpha,
                              .beta = beta,
                              .c_input = optional_view(c),
                              .bias = optional_view(bias),
                              .activation = static_cast<Activation>(activation),
                              .accuracy = accuracy_of(accuracy),
                              .algorithm = static_cast<Algorithm>(algorithm),
                              .levels = levels,
                              .progress = [](double done) {
                                if (done < 1) handle_signals();
                              }};
    const auto is_on_host = [](const std::optional<ConstView>& view) {
      return view && view->raw().host != nullptr;
    };
    const bool waits = is_on_host(left) || is_on_host(right) || is_on_host(product) ||
                       is_on_host(options.c_input) || is_on_host(options.bias) ||
                       options.accuracy.tolerance();
    latest_ = std::make_shared<Result>(
        run(waits, [&] { return gemm(*context_, left, right, product, options); }));
    return latest_;
  }

  PreparedOperand pack(nb::handle matrix, gemmsmith_side side, const RawAccuracy& accuracy) {
    const View view = read_view(matrix);
    return run(true, [&] {
      return gemmsmith::pack(*context_, view, static_cast<Side>(side),
                             {.accuracy = accuracy_of(accuracy)});
    });
  }

  PreparedOperand compress(nb::handle matrix, gemmsmith_side side, int bits, int block) {
    const View view = read_view(matrix);
    return run(true, [&] {
      return gemmsmith::compress(*context_, view, static_cast<Side>(side),
                                 {.bits = bits, .block = block});
    });
  }

  PreparedOperand factor(nb::handle matrix, double tolerance, int max_rank) {
    const View view = read_view(matrix);
    return run(true, [&] {
      return gemmsmith::factor(*context_, view, {.tolerance = tolerance, .max_rank = max_rank});
    });
  }

  void write(Address host, const Buffer& to, std::size_t bytes) {
    run(true,
        [&] { upload(queue(), {std::bit_cast<const std::byte*>(host), bytes}, to.memory()); });
  }

  void read(Address buffer, std::size_t offset, Address host, std::size_t bytes) {
    run(true, [&] {
      download(queue(), std::bit_cast<cl_mem>(buffer), offset,
               {std::bit_cast<std::byte*>(host), bytes});
    });
  }

  void wait() {
    run(true, [&] { check(clFinish(queue()), "waiting for the device"); });
  }

  void trim() {
    run(true, [&] { context_->trim(); });
    buffers_->clear();
  }

 private:
  /// Without the GIL. If `work` would wait for the queue, that is done first, where Ctrl-C ends it.
  template <class Work>
  std::invoke_result_t<Work> run(bool waits, const Work& work) {
    if (is_handling_signals()) {
      throw Error(Status::unsupported,
                  "a signal handler cannot use a device while the call that it interrupted lasts");
    }
    static_cast<void>(context_->queue()); // throws after a fork
    const std::shared_ptr<const Result> earlier = waits ? latest_ : nullptr;
    const WithoutGil released;
    if (earlier) {
      wait_until_over(earlier->event());
      earlier->wait();
    }
    return work();
  }

  std::shared_ptr<const Context> context_;
  std::shared_ptr<BufferCache> buffers_;
  std::shared_ptr<Result> latest_; ///< guarded by the GIL
};

} // namespace

void bind_engine(nb::module_& module) {
  nb::class_<Buffer>(module, "Buffer").def_prop_ro("address", [](const Buffer& self) {
    return std::bit_cast<Address>(self.memory());
  });

  nb::class_<PreparedOperand>(module, "Operand")
      .def_prop_ro("address",
                   [](const PreparedOperand& self) { return std::bit_cast<Address>(self.raw()); })
      .def_prop_ro("strides",
                   [](const PreparedOperand& self) {
                     const gemmsmith_view view = self.view().raw();
                     return std::tuple{view.row_stride, view.col_stride};
                   })
      .def_prop_ro("error", &PreparedOperand::error)
      .def_prop_ro("rank", &PreparedOperand::rank)
      .def_prop_ro("bytes", &PreparedOperand::bytes);

  nb::class_<Result>(module, "Result")
      .def_prop_ro("plan", &Result::plan)
      .def_prop_ro(
          "precision",
          [](const Result& self) { return static_cast<gemmsmith_precision>(self.precision()); })
      .def_prop_ro(
          "algorithm",
          [](const Result& self) { return static_cast<gemmsmith_algorithm>(self.algorithm()); })
      .def_prop_ro("error_estimate", &Result::error_estimate)
      .def("share", &Result::share);

  nb::class_<Engine>(module, "Engine")
      .def(nb::init<const std::string&, Address, std::uint64_t, bool, const std::vector<double>&>())
      .def_prop_ro("queue", [](const Engine& self) { return std::bit_cast<Address>(self.queue()); })
      .def_prop_ro(
          "device",
          [](const Engine& self) { return std::bit_cast<Address>(device_of(self.queue())); })
      .def_prop_ro("device_count", [](const Engine& self) { return self.context().device_count(); })
      .def("device_name", [](const Engine& self,
                             std::size_t device) { return self.context().device_name(device); })
      .def("memory_use",
           [](const Engine& self, std::size_t device) {
             const MemoryUse use = self.context().memory_use(device);
             return std::tuple{use.bytes, use.peak_bytes, use.pinned_bytes, use.allocations};
           })
      .def("allocate", &Engine::allocate)
      .def("multiply", &Engine::multiply, "a"_a, "b"_a, "out"_a, "c"_a.none(), "bias"_a.none(),
           "alpha"_a, "beta"_a, "activation"_a, "accuracy"_a, "algorithm"_a, "levels"_a)
      .def("pack", &Engine::pack)
      .def("compress", &Engine::compress)
      .def("factor", &Engine::factor)
      .def("write", &Engine::write)
      .def("read", &Engine::read)
      .def("wait", &Engine::wait)
      .def("trim", &Engine::trim);
}

} // namespace gemmsmith::python
