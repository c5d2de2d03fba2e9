#include <gemmsmith/gemmsmith.h>

#include <stdio.h>

int main(void) {
  const double a[] = {1, 2, 3, 4, 5, 6};
  const double b[] = {7, 9, 11, 8, 10, 12};
  double c[4];
  /* A and C by rows, B by columns. */
  const gemmsmith_view a_view = gemmsmith_host_view(GEMMSMITH_F64, a, 2, 3, 3, 1);
  const gemmsmith_view b_view = gemmsmith_host_view(GEMMSMITH_F64, b, 3, 2, 1, 3);
  const gemmsmith_view c_view = gemmsmith_host_view(GEMMSMITH_F64, c, 2, 2, 2, 1);

  gemmsmith_context* context = NULL;
  gemmsmith_status status = gemmsmith_context_create(NULL, &context);
  if (status == GEMMSMITH_OK)
    status = gemmsmith_gemm(context, &a_view, &b_view, &c_view, NULL, NULL);
  gemmsmith_context_destroy(context);

  if (status != GEMMSMITH_OK) {
    fprintf(stderr, "%s\n", gemmsmith_error_message());
    return 1;
  }
  printf("%g %g %g %g\n", c[0], c[1], c[2], c[3]);
  return 0;
}
