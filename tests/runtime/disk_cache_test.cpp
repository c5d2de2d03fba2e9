#include "runtime/disk_cache.hpp"

#include "runtime/sha256.hpp"
#include "support/helpers.hpp"

#include <fstream>

namespace gemmsmith::test {
namespace {

namespace fs = std::filesystem;
using runtime::sha256;

class DiskCache : public testing::Test {
 protected:
  [[nodiscard]] fs::path file_of(const char* name) const {
    return folder.path() / (sha256(name) + ".program");
  }

  TemporaryFolder folder;
  runtime::DiskCache cache{folder.path(), 3500};
  std::string payload = std::string(1000, '\n') + '\0';
};

TEST(Sha256, MatchesTheStandardsExample) {
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_F(DiskCache, GivesBackWhatWasStored) {
  EXPECT_EQ(cache.load(sha256("a")), std::nullopt);
  cache.store(sha256("a"), payload);
  EXPECT_EQ(cache.load(sha256("a")), payload);
}

TEST_F(DiskCache, RefusesAnEntryThatIsAlteredOrMisplaced) {
  cache.store(sha256("a"), payload);
  fs::copy_file(file_of("a"), file_of("b"));
  EXPECT_EQ(cache.load(sha256("b")), std::nullopt);
  std::fstream(file_of("a")).seekp(500).put('x');
  EXPECT_EQ(cache.load(sha256("a")), std::nullopt);
  fs::resize_file(file_of("a"), 0);
  EXPECT_EQ(cache.load(sha256("a")), std::nullopt);
}

TEST_F(DiskCache, DropsTheEntryUsedLongestAgo) {
  int hours = 9;
  for (const char* name : {"a", "b", "c"}) {
    cache.store(sha256(name), payload);
    fs::last_write_time(file_of(name),
                        fs::file_time_type::clock::now() - std::chrono::hours(hours--));
  }
  EXPECT_TRUE(cache.load(sha256("a")));
  cache.store(sha256("d"), payload);
  EXPECT_FALSE(cache.load(sha256("b")));
  EXPECT_TRUE(cache.load(sha256("a")) && cache.load(sha256("c")) && cache.load(sha256("d")));
  EXPECT_LE(cache.usage().bytes, cache.capacity());
}

TEST_F(DiskCache, ClearLeavesOtherFilesAlone) {
  cache.store(sha256("a"), payload);
  std::ofstream(folder.path() / "my.program") << "mine";
  EXPECT_EQ(cache.clear().entries, 1);
  EXPECT_EQ(cache.usage().entries, 0);
  EXPECT_TRUE(fs::exists(folder.path() / "my.program"));
}

TEST_F(DiskCache, FolderFollowsTheEnvironment) {
  const ScopedVariable home("HOME", "/home/x");
  const auto folder_with = [](const char* own, const char* xdg) {
    const ScopedVariable first("GEMMSMITH_CACHE_DIR", own);
    const ScopedVariable second("XDG_CACHE_HOME", xdg);
    return runtime::DiskCache::from_environment().folder();
  };
  EXPECT_EQ(folder_with("/own", "/xdg"), "/own/programs");
  EXPECT_EQ(folder_with("", "/xdg"), "/xdg/gemmsmith/programs");
  EXPECT_EQ(folder_with("", ""), "/home/x/.cache/gemmsmith/programs");
}

} // namespace
} // namespace gemmsmith::test
