// Copies between a host matrix of any strides and a dense one in a buffer. Only the matrix's own
// elements are touched, never the gaps between them.
#pragma once

#include "execute/call.hpp"
#include "runtime/queue.hpp"

namespace gemmsmith::execute {

/// `to` is dense, by rows or by columns, and has the shape of `from`.
void copy_to_device(const runtime::Queue& queue, const Operand& from, const Operand& to, Type type);

/// `from` is dense, by rows or by columns, and has the shape of `to`.
void copy_to_host(const runtime::Queue& queue, const Operand& from, const Operand& to, Type type);

} // namespace gemmsmith::execute
