#include "core/lru_cache.hpp"

#include <gtest/gtest.h>

namespace gemmsmith::test {
namespace {

TEST(LruCache, ForgetsWhatWasUsedLongestAgo) {
  core::LruCache<int, int> cache(2);
  cache.put(1, std::make_shared<int>(10));
  cache.put(2, std::make_shared<int>(20));
  cache.put(2, std::make_shared<int>(21));
  EXPECT_EQ(*cache.find(2), 21);
  EXPECT_EQ(*cache.find(1), 10);
  cache.put(3, std::make_shared<int>(30));
  EXPECT_EQ(cache.find(2), nullptr);
  EXPECT_EQ(*cache.find(1), 10);
}

} // namespace
} // namespace gemmsmith::test
