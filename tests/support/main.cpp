#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  ::setenv("RC_PARAMS", "seed=1 max_success=500", /*overwrite=*/0);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  // A filter that matches nothing must not pass.
  return testing::UnitTest::GetInstance()->test_to_run_count() > 0 ? status : 1;
}
