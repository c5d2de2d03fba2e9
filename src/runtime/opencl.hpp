// The OpenCL C++ bindings, set up for drivers as old as 1.1, and their statuses as errors.
#pragma once

#include "core/error.hpp"

#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <span>
#include <string_view>

namespace gemmsmith::runtime {

/// Throws an Error that says what was being done and what the driver answered.
[[noreturn]] void fail_with(cl_int status, std::string_view doing);

inline void check(cl_int status, std::string_view doing) {
  if (status != CL_SUCCESS) fail_with(status, doing);
}

/// object.getInfo<Name>(), checked.
template <cl_uint Name, class Object>
auto query(const Object& object) {
  cl_int status = CL_SUCCESS;
  auto value = object.template getInfo<Name>(&status);
  check(status, "querying the driver");
  return value;
}

/// Returns once `event` is complete, or throws if its command failed.
void wait_for(const cl::Event& event);
void wait_for(std::span<const cl_event> events);

} // namespace gemmsmith::runtime
