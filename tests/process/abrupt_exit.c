/* abrupt_exit LIBRARY exit|dlclose: multiplies, then leaves with its context and result alive. */
#include <gemmsmith/gemmsmith.h>

#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  void* library = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL) return 2;
  __typeof__(gemmsmith_context_create)* create = NULL;
  __typeof__(gemmsmith_gemm)* gemm = NULL;
  *(void**)&create = dlsym(library, "gemmsmith_context_create");
  *(void**)&gemm = dlsym(library, "gemmsmith_gemm");

  const float a[4] = {1, 2, 3, 4};
  float c[4] = {0};
  const gemmsmith_view a_view = gemmsmith_host_view(GEMMSMITH_F32, a, 2, 2, 2, 1);
  const gemmsmith_view c_view = gemmsmith_host_view(GEMMSMITH_F32, c, 2, 2, 2, 1);
  gemmsmith_context* context = NULL;
  gemmsmith_result* result = NULL;
  if (create(NULL, &context) != GEMMSMITH_OK) return 3;
  if (gemm(context, &a_view, &a_view, &c_view, NULL, &result) != GEMMSMITH_OK) return 4;

  if (strcmp(argv[2], "dlclose") == 0 && dlclose(library) != 0) return 5;
  exit(c[3] == 22 ? 0 : 6);
}
