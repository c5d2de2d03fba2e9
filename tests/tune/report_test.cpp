#include "tune/report.hpp"

#include "core/text.hpp"
#include "support/helpers.hpp"
#include "tune/chart.hpp"

#include <fmt/format.h>

#include <cmath>
#include <random>
#include <set>

namespace gemmsmith::test {
namespace {

using testing::ElementsAre;
using testing::Not;
using tune::Chapter;

std::string page_of(const Chapter& chapter) { return tune::html_report("Tuning", {&chapter, 1}); }

/// Every text that stands between the two.
std::vector<std::string> between(const std::string& page, std::string_view open,
                                 std::string_view close) {
  std::vector<std::string> found;
  for (auto at = page.find(open); at != std::string::npos; at = page.find(open, at)) {
    at += open.size();
    found.push_back(page.substr(at, page.find(close, at) - at));
  }
  return found;
}

/// Of the symbols in a style, in pixels from the top.
std::vector<double> depths(const std::string& page, std::string_view style) {
  const auto paths = between(page, fmt::format(R"(<path class="{}" d="M)", style), "m");
  std::vector<double> found(paths.size());
  std::ranges::transform(paths, found.begin(), [](const std::string& centre) {
    return std::stod(centre.substr(centre.find(' ')));
  });
  return found;
}

Chapter with_times(const std::vector<std::optional<double>>& times) {
  Chapter chapter{.title = "A", .facts = {}, .dimensions = {{.name = "step"}}, .result = {}};
  for (const auto& time : times) {
    const std::size_t i = chapter.result.history.size();
    chapter.dimensions[0].values.push_back(static_cast<double>(i));
    chapter.result.history.push_back({.point = {static_cast<int>(i)}, .cost = time});
  }
  return chapter;
}

void expect_finite(const std::string& page) {
  for (const char* word : {"nan", "inf"}) EXPECT_FALSE(core::contains(page, word)) << word;
}

TEST(Report, AnyBytesBecomeText) {
  EXPECT_EQ(tune::escaped("<a b='&'>\"é€😀"), "&lt;a b=&#39;&amp;&#39;&gt;&quot;é€😀");
  EXPECT_EQ(tune::escaped("é€😀", 3), "é€😀");
  EXPECT_EQ(tune::escaped("é€😀<", 3), "é€…");
  // A stray tail, a control, a cut character, an overlong '<', a surrogate, and past U+10FFFF.
  for (const std::string bad :
       {"\x80", "\x1b", "\xe2\x82", "\xc0\xbc", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    std::string replaced;
    for (std::size_t i = 0; i < bad.size(); ++i) replaced += "\uFFFD";
    EXPECT_EQ(tune::escaped(bad), replaced);
    EXPECT_EQ(tune::escaped(bad + "<"), replaced + "&lt;");
  }
}

TEST(Report, NoFieldCanAddMarkup) {
  const std::string text = "\"<x>\xff";
  Chapter chapter = with_times({1, 2});
  chapter.title = text;
  chapter.facts = {{text, text}};
  chapter.dimensions = {{.name = text, .labels = {text, text + text + text}}};
  chapter.marks = {{text, 3}};
  const std::string page = tune::html_report(text, std::array{chapter, chapter});
  EXPECT_THAT(page, HasSubstr("<dt>&quot;&lt;x&gt;\uFFFD<dd>&quot;&lt;x&gt;\uFFFD"));
  for (const char* raw : {"<x", "x>", "\"&lt;", "\xff", "<script", "src=", "url(", "http"}) {
    EXPECT_FALSE(core::contains(page, raw)) << raw;
  }
}

TEST(Report, ConvergenceShowsEachEvaluationAndTheBestSoFar) {
  Chapter chapter = with_times({4, 8, std::nullopt, 2, 4});
  chapter.result.history[1].explores = true;
  chapter.marks = {{"untuned", 4}};
  const std::string page = page_of(chapter);
  EXPECT_THAT(page, AllOf(HasSubstr("evaluation 4 of 5"), HasSubstr(">best 2.000 ms<"),
                          HasSubstr(">untuned 4.000 ms<"), HasSubstr("3: failed\nstep=2<")));

  const auto tried = depths(page, "tried");
  ASSERT_EQ(tried.size(), 3);
  const double four = tried[0], two = tried[1];
  EXPECT_GT(two, four);
  EXPECT_THAT(depths(page, "explores"), ElementsAre(testing::DoubleNear(four - (two - four), 0.2)));
  const auto heights = [&page](std::string_view style) {
    const auto lines = between(page, fmt::format(R"(<polyline class="{}" points=")", style), "\"");
    return between(lines.at(0), ",", " ");
  };
  const std::string high = fmt::format("{:.1f}", four), low = fmt::format("{:.1f}", two);
  EXPECT_THAT(heights("best"), ElementsAre(high, high, low, low));
  EXPECT_THAT(heights("mark"), ElementsAre(high, high));
}

TEST(Report, AnOutlierDoesNotFlattenTheRest) {
  const auto tried = depths(page_of(with_times({1, 2, 1.5, 1e9})), "tried");
  ASSERT_EQ(tried.size(), 4);
  EXPECT_GT(tried[0] - tried[1], 100);
  EXPECT_GT(tried[3], 0);
}

TEST(Report, EffectsAreOrderedByWhatTheyExplain) {
  Chapter chapter = with_times({});
  chapter.dimensions = {{.name = "fixed", .values = {1, 2}},
                        {.name = "idle", .values = {1, 2}},
                        {.name = "weak", .labels = {"off", "on"}},
                        {.name = "strong", .values = {16, 32}},
                        {.name = "seldom", .values = {1, 2}}};
  for (int i = 0; i < 400; ++i) {
    const int weak = i / 2 % 2, strong = i / 4 % 2;
    chapter.result.history.push_back(
        {.point = {0, i % 2, weak, strong, strong == 1 ? 1 : search::absent},
         .cost = std::exp2(weak + 2 * strong)});
  }
  const std::string page = page_of(chapter);
  EXPECT_THAT(between(page, "<figcaption><b>", "<"), ElementsAre("strong", "weak", "idle"));
  EXPECT_THAT(between(page, "explains&nbsp;", "<"), ElementsAre("80%", "20%", "0%"));
  EXPECT_THAT(page, HasSubstr("32: best 4.000 ms, median 6.000 ms of 200"));
}

TEST(Report, ManyValuesShareRows) {
  std::vector<std::optional<double>> times(120);
  for (std::size_t i = 0; i < times.size(); ++i) times[i] = 120 - static_cast<double>(i);
  Chapter chapter = with_times(times);
  EXPECT_THAT(page_of(chapter), HasSubstr("110–119: best 1.000 ms, median 5.500 ms of 10"));

  search::Dimension& step = chapter.dimensions[0];
  for (const double value : std::exchange(step.values, {})) {
    step.labels.push_back(fmt::format("v{}", value));
  }
  EXPECT_THAT(page_of(chapter),
              AllOf(HasSubstr("v119: best 1.000 ms"), HasSubstr("109 others: best 12.00 ms")));
}

TEST(Report, SearchesWithLittleToShowSaySo) {
  EXPECT_THAT(page_of(with_times({})), HasSubstr("Nothing was evaluated"));
  EXPECT_THAT(page_of(with_times({std::nullopt, NAN, 0})), HasSubstr("failed (3 in all)"));
  const std::string single = page_of(with_times({3}));
  EXPECT_THAT(single, AllOf(HasSubstr("evaluation 1 of 1"), Not(HasSubstr("<figure"))));
  expect_finite(single);
  expect_finite(page_of(with_times({3, 3, 3})));
  expect_finite(page_of(with_times({1e-120, 1e120, 1e120})));
}

TEST(Report, TheIndexLeadsToEveryChapter) {
  std::vector<Chapter> chapters(30, with_times({2, std::nullopt}));
  chapters[0].marks = {{"untuned", 3}};
  chapters[1] = with_times({std::nullopt});
  const std::string page = tune::html_report("Tuning", chapters);
  const auto links = between(page, "href=\"#", "\"");
  EXPECT_EQ(std::set(links.begin(), links.end()).size(), 30);
  EXPECT_EQ(links, between(page, "<h2 id=", ">"));
  EXPECT_THAT(page, HasSubstr("1.50× untuned"));
}

TEST(Report, ALongSearchInManyDimensionsStaysSmall) {
  std::mt19937 random(1);
  Chapter chapter = with_times({});
  chapter.dimensions.assign(40, {.name = "parameter", .values = {1, 2, 4, 8}});
  chapter.result.history.resize(1000);
  for (search::Evaluation& evaluation : chapter.result.history) {
    evaluation.point.resize(40);
    for (int& position : evaluation.point) position = static_cast<int>(random() % 4);
    evaluation.cost = 1 + random() % 1000;
  }
  const std::string page = page_of(chapter);
  EXPECT_EQ(depths(page, "tried").size(), 1000);
  EXPECT_EQ(between(page, "<figure>", "<").size(), 40);
  EXPECT_LT(page.size(), 1 << 20);
}

} // namespace
} // namespace gemmsmith::test
