#include "support/spy.hpp"
#include "support/traits.hpp"
#include "support/trial.hpp"

namespace gemmsmith::test {
namespace {

class ProgramCache : public testing::Test {
 protected:
  /// In a new context, as a new process would.
  static int compilations_for_a_product() {
    const Spy spy;
    EXPECT_TRUE(
        passes({.shape = {.m = 8, .n = 8, .k = 8}, .plan = using_kernel(kernel_named("plain"))},
               Context{}));
    return spy.compilations;
  }

  [[nodiscard]] std::filesystem::path only_entry() const {
    return std::filesystem::directory_iterator(cache.path() / "programs")->path();
  }

  TemporaryFolder cache;
  ScopedVariable folder{"GEMMSMITH_CACHE_DIR", cache.path()};
};

TEST_F(ProgramCache, SecondContextCompilesNothing) {
  EXPECT_EQ(compilations_for_a_product(), 1);
  EXPECT_EQ(compilations_for_a_product(), 0);
}

TEST_F(ProgramCache, TruncatedEntryIsRebuilt) {
  compilations_for_a_product();
  std::filesystem::resize_file(only_entry(), std::filesystem::file_size(only_entry()) / 2);
  EXPECT_EQ(compilations_for_a_product(), 1);
  EXPECT_EQ(compilations_for_a_product(), 0);
}

TEST_F(ProgramCache, IntactEntryThatTheDriverRefusesIsRebuilt) {
  compilations_for_a_product();
  runtime::DiskCache::from_environment().store(only_entry().stem().string(),
                                               std::string(4096, 'x'));
  EXPECT_EQ(compilations_for_a_product(), 1);
  EXPECT_EQ(compilations_for_a_product(), 0);
}

TEST_F(ProgramCache, WithoutAFolderAContextStillCompilesOnlyOnce) {
  const ScopedVariable unusable("GEMMSMITH_CACHE_DIR", "/dev/null/cache");
  const Context context;
  const Spy spy;
  for (const Index size : {40, 44, 48}) {
    EXPECT_TRUE(passes({.shape = {.m = 32, .n = 32, .k = size}}, context));
  }
  EXPECT_EQ(spy.compilations, 1);
  EXPECT_THAT(spy.warnings, testing::IsEmpty());
}

TEST_F(ProgramCache, KeyChangesWithEachOfItsParts) {
  const runtime::ProgramSource source{.text = "ab", .options = "c"};
  const std::string key = runtime::program_key(source, rx580());
  EXPECT_NE(runtime::program_key({.text = "a", .options = "bc"}, rx580()), key);
  EXPECT_NE(runtime::program_key({.text = "ab", .options = ""}, rx580()), key);
  using Traits = core::DeviceTraits;
  for (const auto part : {&Traits::name, &Traits::version, &Traits::driver, &Traits::platform,
                          &Traits::platform_version}) {
    Traits other = rx580();
    other.*part += '+';
    EXPECT_NE(runtime::program_key(source, other), key);
  }
}

} // namespace
} // namespace gemmsmith::test
