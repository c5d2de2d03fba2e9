#include "clblast/spy.hpp"

#include <dlfcn.h>

#include <array>
#include <string_view>
#include <vector>

using gemmsmith::test::spy;

namespace {

template <class Function>
Function* in_driver(Function*, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

bool is_gemm_of_clblast(cl_kernel kernel) {
  std::array<char, 256> name{};
  clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  return std::string_view{name.data()}.starts_with("Xgemm");
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
[[gnu::visibility("default")]]
cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* user) {
  if (spy.refuses_builds) return CL_BUILD_PROGRAM_FAILURE;
  return in_driver(clBuildProgram, __func__)(program, count, devices, options, notify, user);
}

[[gnu::visibility("default")]]
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                              const size_t* offset, const size_t* global, const size_t* local,
                              cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  if (is_gemm_of_clblast(kernel)) {
    ++spy.clblast_launches;
  } else if (--spy.launches_left < 0) {
    // A status after which gemmsmith tries no other kernel.
    return CL_INVALID_MEM_OBJECT;
  }
  std::vector<cl_event> waits(wait_list, wait_list + wait_count);
  if (cl_event gate = spy.gate.exchange(nullptr)) waits.push_back(gate);
  return in_driver(clEnqueueNDRangeKernel, __func__)(queue, kernel, axes, offset, global, local,
                                                     static_cast<cl_uint>(waits.size()),
                                                     waits.empty() ? nullptr : waits.data(), event);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
