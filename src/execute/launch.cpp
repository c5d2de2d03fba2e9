#include "execute/launch.hpp"

namespace gemmsmith::execute {
namespace {

/// Null in a rehearsal.
cl_mem packed_buffer(const Operand& operand) {
  const PreparedOperand* prepared = operand.prepared;
  return prepared != nullptr && prepared->packed ? prepared->packed->buffer() : nullptr;
}

Index integers_start(const Operand& operand) {
  return operand.prepared != nullptr ? operand.prepared->integers_start : 0;
}

std::array<cl_long, 8> extensions_of(const Call& call) {
  return {core::is_empty(call.out.layout) ? 0 : call.batch.count, call.a.batch_stride,
          call.b.batch_stride, call.c.batch_stride, call.out.batch_stride, call.bias.batch_stride,
          // Of each pair, one at most is not zero.
          call.bias.layout.row_stride + call.bias.layout.col_stride,
          integers_start(call.a) + integers_start(call.b)};
}

std::vector<Entry> entries_of(const cl::Program& built, const kernels::Program& program) {
  std::vector<Entry> entries;
  for (const auto& [name, group_size] : program.entries) {
    cl_int status = CL_SUCCESS;
    const cl::Kernel kernel(built, name.c_str(), &status);
    runtime::check(status, "creating a kernel");
    entries.push_back({.kernel = kernel, .group_size = static_cast<std::size_t>(group_size)});
  }
  return entries;
}

} // namespace

std::vector<Entry> build_entries(runtime::ProgramCache& programs, const kernels::Program& program,
                                 const Rehearsal& rehearse) {
  const cl::Program built =
      programs.get({.text = program.source, .options = build_options, .edits = program.edits},
                   [&](const cl::Program& fresh, const runtime::Queue& aside) {
                     rehearse(entries_of(fresh, program), aside);
                   });
  return entries_of(built, program);
}

TableRow table_row(const Call& call) {
  const auto [m, n, k] = shape_of(call);
  TableRow row{m, n, k};
  for (std::size_t at = 3; const Operand* operand : {&call.a, &call.b, &call.c, &call.out}) {
    row[at++] = operand->layout.offset;
    row[at++] = operand->layout.row_stride;
    row[at++] = operand->layout.col_stride;
  }
  row.back() = call.bias.layout.offset;
  return row;
}

void list_arguments(const Call& call, const core::Problem& problem,
                    const kernels::Geometry& geometry, cl_mem scratch, const ArgumentSink& sink) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  const auto add = [&sink](const auto& value) { sink(&value, sizeof value); };

  add(table_row(call));
  core::with_real(call.types.sum, [&]<class Real>(Real) {
    const std::array<std::complex<Real>, 2> scalars{std::complex<Real>(call.alpha),
                                                    std::complex<Real>(call.beta)};
    if (core::is_complex(call.types.operand)) {
      add(scalars);
    } else {
      add(std::array{scalars[0].real(), scalars[1].real()});
    }
  });
  const auto add_buffer = [&](cl_mem buffer) { add(buffer != nullptr ? buffer : call.out.buffer); };
  for (const Operand* operand : {&call.a, &call.b, &call.c, &call.out}) add_buffer(operand->buffer);
  if (kernels::takes_extensions(problem)) {
    add(extensions_of(call));
    add_buffer(call.bias.buffer);
    add_buffer(call.table);
  }
  if (geometry.scratch_bytes > 0 || geometry.packed) add_buffer(scratch);
  if (geometry.extras) add(*geometry.extras);
  if (geometry.packed) {
    add(geometry.packed->places);
    add_buffer(geometry.packed->a_is_prepacked ? packed_buffer(call.a) : scratch);
    add_buffer(geometry.packed->b_is_prepacked ? packed_buffer(call.b) : scratch);
  }
}

void set_arguments(const cl::Kernel& kernel, const Call& call, const core::Problem& problem,
                   const kernels::Geometry& geometry, cl_mem scratch) {
  cl_uint index = 0;
  list_arguments(call, problem, geometry, scratch, [&](const void* value, std::size_t size) {
    runtime::check(clSetKernelArg(kernel(), index++, size, value), "setting an argument");
  });
}

void launch(const cl::CommandQueue& queue, const cl::Kernel& kernel, Index groups,
            std::size_t group_size, std::span<const cl_event> wait_list, cl::Event* event) {
  const std::size_t items = static_cast<std::size_t>(groups) * group_size;
  cl_event launched = nullptr;
  runtime::check(clEnqueueNDRangeKernel(queue(), kernel(), 1, nullptr, &items, &group_size,
                                        static_cast<cl_uint>(wait_list.size()),
                                        wait_list.empty() ? nullptr : wait_list.data(),
                                        event != nullptr ? &launched : nullptr),
                 "launching a kernel");
  if (event != nullptr) *event = launched;
}

} // namespace gemmsmith::execute
