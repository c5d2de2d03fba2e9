#include "execute/compression.hpp"

#include "core/quantiser.hpp"
#include "core/text.hpp"
#include "execute/locator.hpp"

namespace gemmsmith::execute {
namespace {

using core::Layout;

/// The host holds this many elements at a time. It is a whole number of any blocks.
constexpr Index piece_elements = Index{4} << 20;

constexpr Index scale_bytes = sizeof(std::uint16_t);

void check_form(Type type, core::Compression compression) {
  const auto [bits, block] = compression;
  if (bits != 8 && bits != 4) core::refuse("bits is {}, but must be 8 or 4", bits);
  if (block != 32 && block != 64 && block != 128 && block != 256) {
    core::refuse("block is {}, but must be 32, 64, 128 or 256", block);
  }
  if (core::is_complex(type)) {
    core::refuse("the matrix is {}, but only a real one can be compressed", core::name_of(type));
  }
}

/// Swaps a layout of the matrix for that of its lines, or the reverse.
Layout along(Side side, const Layout& layout) {
  return side == Side::left ? layout : core::transposed(layout);
}

PreparedOperand allocate(Engine& engine, const Preparation& request,
                         core::Compression compression) {
  const Layout source = along(request.side, request.matrix.layout);
  Layout lines = core::dense_rows(source.rows, source.cols);
  lines.row_stride = core::round_up(std::max<Index>(lines.cols, 1), compression.block);

  const core::DeviceTraits& device = engine.device();
  const auto blocks = core::checked_multiply_add(core::is_empty(lines) ? 0 : lines.rows,
                                                 lines.row_stride / compression.block);
  const Index block_bytes = compression.block * compression.bits / 8;
  if (!blocks || *blocks > (device.max_allocation_bytes - core::widest_load_bytes) /
                               (block_bytes + scale_bytes)) {
    core::fail(Status::out_of_memory,
               "a matrix of {} by {} is past the {} that {} can allocate at once",
               request.matrix.layout.rows, request.matrix.layout.cols,
               core::format_byte_size(device.max_allocation_bytes), device.name);
  }
  const Index integers_start =
      core::round_up(std::max<Index>(*blocks, 1) * scale_bytes, core::widest_load_bytes);
  const Index bytes = integers_start + *blocks * block_bytes;
  return {.type = request.type,
          .elements = engine.pool().allocate_outside(bytes),
          .layout = along(request.side, lines),
          .compression = compression,
          .integers_start = integers_start,
          .bytes = bytes};
}

/// Part of the matrix where the host can read it: in place, or else in `copy`.
Operand on_host(Team& team, Preparation part, std::vector<std::byte>& copy) {
  if (part.matrix.host != nullptr) return part.matrix;
  const Layout& layout = part.matrix.layout;
  copy.resize(static_cast<std::size_t>(layout.rows * layout.cols * core::size_of(part.type)));
  const Operand host{
      .host = copy.data(),
      .layout = core::dense_operand(layout.rows, layout.cols, core::is_column_major(layout))};
  team.multiply(copy_call(part, host));
  return host;
}

} // namespace

PreparedOperand compress_operand(Team& team, const Preparation& request,
                                 core::Compression compression) {
  const runtime::Queue& queue = team.engine().queue();
  check_request(request, queue.device.traits);
  check_form(request.type, compression);
  if (core::is_empty(request.matrix.layout)) return allocate(team.engine(), request, compression);

  Call reading = copy_call(request, {});
  Locator(queue).locate(reading, Role::c);
  PreparedOperand operand = allocate(team.engine(), request, compression);
  runtime::wait_for_earlier_work(queue, request.wait_list);

  const Layout source = along(request.side, reading.c.layout);
  const Index pitch = along(request.side, operand.layout).row_stride;
  core::Quantiser quantiser(request.type, compression);
  std::vector<std::byte> copy;
  // Each piece is whole lines or part of one, so that it is one run of the buffer.
  const core::Shape piece{
      .m = std::max<Index>(piece_elements / pitch, 1), .n = 1, .k = piece_elements};
  const core::Shape whole{.m = source.rows, .n = 1, .k = source.cols};
  core::for_each_panel({.start = {}, .size = whole}, piece, [&](const core::Block& block) {
    const auto [start, size] = block;
    Preparation part = request;
    part.matrix.layout =
        along(request.side, core::sub_matrix(source, start.m, start.k, size.m, size.k));
    const Operand host = on_host(team, part, copy);
    if (const auto bad = quantiser.take(host.host, along(request.side, host.layout))) {
      const Index line = start.m + bad->line, step = start.k + bad->step;
      const bool is_left = request.side == Side::left;
      core::refuse("the matrix's element ({}, {}) is {}, but must be finite and within f32's range",
                   is_left ? line : step, is_left ? step : line, bad->value);
    }
    const Index position = start.m * pitch + start.k;
    runtime::upload(queue, operand.elements, position / compression.block * scale_bytes,
                    quantiser.scales());
    runtime::upload(queue, operand.elements,
                    operand.integers_start + position * compression.bits / 8, quantiser.integers());
  });
  operand.error = quantiser.relative_error();
  return operand;
}

} // namespace gemmsmith::execute
