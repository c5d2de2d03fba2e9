#include <gemmsmith/gemmsmith.hpp>

#include <cstdio>
#include <vector>

int main() {
  const std::vector<float> a{1, 2, 3, 4, 5, 6};
  const std::vector<float> b{7, 8, 9, 10, 11, 12};
  std::vector<float> c(4);
  try {
    const gemmsmith::Context context;
    gemmsmith::gemm(context, gemmsmith::row_major(a.data(), 2, 3),
                    gemmsmith::row_major(b.data(), 3, 2), gemmsmith::row_major(c.data(), 2, 2));
  } catch (const gemmsmith::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  std::printf("%g %g %g %g\n", c[0], c[1], c[2], c[3]);
}
