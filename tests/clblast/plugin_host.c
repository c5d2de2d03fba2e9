// Loads CLBlast for itself alone, as Python does, and squares 3: into another buffer, or with the
// argument "in-place" into the same. It leaves all that the drop-in holds to the exit.
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  void* const library = dlopen("libclblast.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) return 1;
  __typeof__(&CLBlastSgemm) sgemm = NULL;
  *(void**)&sgemm = dlsym(library, "CLBlastSgemm");

  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

  float value = 3;
  cl_mem a = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof value, &value, NULL);
  const int is_in_place = argc > 1 && strcmp(argv[1], "in-place") == 0;
  cl_mem c = is_in_place ? a : clCreateBuffer(context, 0, sizeof value, NULL, NULL);
  const CLBlastStatusCode status =
      sgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, 1, 1, 1, 1, a, 0, 1, a,
            0, 1, 0, c, 0, 1, &queue, NULL);
  clEnqueueReadBuffer(queue, c, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
  printf("status %d, result %g\n", (int)status, value);

  // CLBlast would release its programs at exit, when Oclgrind has freed the state of this thread.
  // Looked up in the library, this is its own clblast::ClearCache, and not the drop-in's.
  CLBlastStatusCode (*clear_cache)(void) = NULL;
  *(void**)&clear_cache = dlsym(library, "_ZN7clblast10ClearCacheEv");
  return clear_cache() == CLBlastSuccess ? 0 : 1;
}
