#include "io/text_matrix.hpp"

#include "gemmsmith/view.hpp"
#include "io/matrix_file.hpp"
#include "support/helpers.hpp"
#include "support/property.hpp"

#include <bit>
#include <cmath>

namespace gemmsmith::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using Rows = std::vector<std::vector<double>>;

template <class Value>
std::vector<Value> values_of(const io::Matrix& matrix) {
  EXPECT_EQ(matrix.type, type_of<Value>);
  const auto* const first = reinterpret_cast<const Value*>(matrix.values.bytes.data());
  return {first, first + io::element_count(matrix)};
}

Rows parse(std::string_view text, io::Notices* notices = nullptr,
           std::optional<char> decimal = {}) {
  io::Notices unwanted;
  const io::Matrix matrix =
      io::parse_text_matrix(text, decimal, notices != nullptr ? *notices : unwanted);
  EXPECT_THAT(unwanted, testing::IsEmpty());
  const auto values = values_of<double>(matrix);
  Rows rows;
  for (auto at = values.begin(); at != values.end(); at += matrix.layout.cols)
    rows.emplace_back(at, at + matrix.layout.cols);
  return rows;
}

std::string refusal(std::string_view text) {
  io::Notices notices;
  return error_of([&] { parse(text, &notices); });
}

Rows sample() { return {{1.5, -2, 3}, {4, 5000.25, 0.06}}; }

TEST(TextMatrix, EveryWayOfSavingGivesTheSameMatrix) {
  for (const char* text : {
           "1.5,-2,3\n4,5000.25,0.06\n",
           "1.5, -2, 3\r\n4, 5000.25, .06",
           "1.5,-2,3\r4,5000.25,6e-2\r",
           "\xEF\xBB\xBF"
           "1,5;-2;3\r\n4;5000,25;0,06\r\n",
           "1,5;-2;3;\n;;;\n4;5.000,25;6,0E-02;\n",
           "1.5;-2;3\n4;5'000.25;0.06\n",
           "1,5;\u22122;+3\n4;5\u00A0000,25;0,06\n",
           "1.5\t-2\t3\n4\t5000.25\t0.06\t\n",
           "1,5\t-2\t3\n4\t5000,25\t0,06\n",
           "  1.5   -2  3.\n\n \t\n 4 5000.25\t6D-2  \n\n",
           "1,5 -2 3\n4 5000,25 0,06\n",
           "\"1.5\",\"-2\",\"3\"\n\"4\",\"5,000.25\",\"0.06\"\n",
           "\"1,5\",-2,3\n4,\"5000,25\",\"0,06\"\n",
           "# name: a\n% rows: \"2\n1.5|-2|3\n4|5000.25|0.06\n# end\n",
           ",,,\n,1.5,-2,3\n,4,5000.25,0.06\n",
       }) {
    EXPECT_EQ(parse(text), sample()) << text;
  }
}

TEST(TextMatrix, Utf16IsReadInEitherByteOrder) {
  EXPECT_EQ(parse("\xFF\xFE"
                  "1\0\t\0"
                  "2\0\r\0\n\0"s),
            (Rows{{1, 2}}));
  EXPECT_EQ(parse("\xFE\xFF\0"
                  "1\0\t\0"
                  "2"s),
            (Rows{{1, 2}}));
  EXPECT_THAT(refusal("\xFF\xFE"
                      "1\0\t"s),
              HasSubstr("truncated"));
}

TEST(TextMatrix, TitlesAndHeadersAreSkippedWithANotice) {
  for (const std::string heading : {"x,y,z\n", "Weights; layer 1\n\n", "sep=,\n", "2024-05-01\n",
                                    "Run 7,,\na,b,c\n", "\"first\nline\",\"b, c\",d\n",
                                    "Gr\xF6\xDF"
                                    "e,b,3\n",
                                    "3x2 matrix\n", "1st,2nd,3rd\n"}) {
    io::Notices notices;
    EXPECT_EQ(parse(heading + "1.5,-2,3\n4,5000.25,0.06\n", &notices), sample()) << heading;
    EXPECT_THAT(notices, testing::Contains(HasSubstr("skipped line 1"))) << heading;
  }
  for (const std::string title : {"Weights of layer 1\n", "Layer 1 weights\n", "Run 1 2024\n"}) {
    io::Notices notices;
    EXPECT_EQ(parse(title + "1.5 -2 3\n4 5000.25 0.06\n", &notices), sample()) << title;
  }
}

TEST(TextMatrix, RowNamesAsPandasAndRWriteThemAreSkippedWithANotice) {
  for (const char* text : {",0,1,2\n0,1.5,-2,3\n1,4,5000.25,0.06\n",
                           "\"\",\"V1\",\"V2\",\"V3\"\n\"a\",1.5,-2,3\n\"b\",4,5000.25,0.06\n"}) {
    io::Notices notices;
    EXPECT_EQ(parse(text, &notices), sample());
    EXPECT_THAT(notices, ElementsAre(HasSubstr("first column")));
  }
  io::Notices notices;
  EXPECT_EQ(parse("0,1\n2.5,3\n", &notices), (Rows{{0, 1}, {2.5, 3}}));
  EXPECT_THAT(notices, ElementsAre(HasSubstr("read line 1 as data")));
}

TEST(TextMatrix, SpecialValuesAreNumbersNotHeaders) {
  const Rows rows = parse("nan,Inf,-Infinity\n1e-999,5e-324,1\n");
  EXPECT_THAT(rows.at(0), ElementsAre(testing::IsNan(), INFINITY, -INFINITY));
  EXPECT_THAT(rows.at(1), ElementsAre(0, 5e-324, 1));
}

TEST(TextMatrix, DoubtfulDecimalMarkIsAskedAbout) {
  EXPECT_THAT(refusal("1,234\t5\n"), AllOf(HasSubstr("'1,234'"), HasSubstr("--decimal")));
  EXPECT_THAT(refusal("1,234;5.678\n"), HasSubstr("--decimal"));
  EXPECT_EQ(parse("1,234\t5\n", nullptr, '.'), (Rows{{1234, 5}}));
  EXPECT_EQ(parse("1,234\t5\n", nullptr, ','), (Rows{{1.234, 5}}));
  EXPECT_EQ(parse("1,234;5\n"), (Rows{{1.234, 5}}));
  EXPECT_EQ(parse("1,234\t0,567\n"), (Rows{{1.234, 0.567}}));
}

TEST(TextMatrix, ColumnWithDecimalCommasIsOneColumnWhenTheUserSaysSo) {
  EXPECT_EQ(parse("1,5\n2,25\n"), (Rows{{1, 5}, {2, 25}}));
  EXPECT_EQ(parse("1,5\n2,25\n", nullptr, ','), (Rows{{1.5}, {2.25}}));
  EXPECT_EQ(parse("1,5\n2\n3\n", nullptr, ','), (Rows{{1.5}, {2}, {3}}));
  for (const char* text : {"1,5\n2\n", "1\n2\n3,5\n"}) {
    EXPECT_THAT(refusal(text), AllOf(HasSubstr("ragged"), HasSubstr("--decimal comma")));
  }
}

TEST(TextMatrix, FaultsNameTheirPlace) {
  EXPECT_EQ(refusal("1,2,3\n\n4,5\n"), "it is ragged: line 3 has 2 values, but line 1 has 3");
  EXPECT_EQ(refusal("1,2,3\n4,,6\n"), "line 2, column 2 is empty");
  EXPECT_EQ(refusal("1,2\r\n3,4x\r\n"), "line 2, column 2: '4x' is not a number");
  EXPECT_THAT(refusal("1,2\n#N/A,4\n"), HasSubstr("line 2, column 1"));
  EXPECT_THAT(refusal("1,2\n3,1e999\n"), HasSubstr("'1e999'"));
  EXPECT_THAT(refusal("1,5;2.5\n"), HasSubstr("decimal mark"));
  EXPECT_THAT(refusal("a,1,2\nb,3,4\n"), HasSubstr("no row of numbers"));
  EXPECT_THAT(refusal(" \n\n"), HasSubstr("no numbers"));
  EXPECT_THAT(refusal("1\0002"s), HasSubstr("neither"));
}

TEST(TextMatrix, FirstRowWithASlipIsNotTakenForAHeader) {
  for (const std::string first :
       {"1,x,3", "1,,3", ",2,3", "NA,NA,3", "1O,2,3", "1,2,3,", "1,2", "1,x"}) {
    const std::string text = first + (first.ends_with(',') ? "oops" : "") + "\n4,5,6\n7,8,9\n";
    EXPECT_THAT(refusal(text), HasSubstr("line 1")) << first;
  }
}

TEST(TextMatrix, WhatIsWrittenReadsBackExactly) {
  EXPECT_TRUE(rc::check([] {
    const io::Sizes shape{between(1, 4), between(1, 4)};
    std::vector<double> values(static_cast<std::size_t>(shape[0] * shape[1]));
    for (double& value : values) {
      value = std::bit_cast<double>(
          *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()));
      if (std::isnan(value)) value = 1.234;
    }
    const io::Matrix matrix = io::array_in(io::storage_of(values), Type::f64, shape);
    std::string text;
    io::write_csv(matrix, [&text](std::string_view piece) { text += piece; });
    io::Notices notices;
    const io::Matrix back = io::parse_text_matrix(text, {}, notices);
    RC_ASSERT(back.layout == matrix.layout);
    RC_ASSERT(values_of<double>(back) == values);
  }));
}

TEST(TextMatrix, ComplexNumbersAreReadAsProgramsWriteThem) {
  using Numbers = std::vector<std::complex<double>>;
  const Numbers expected{{3, 0}, {1.5, -0.02}, {0, -4}, {-100, 1}, {7, 0}, {8, 0}};
  for (const char* text : {
           "3,1.5-0.02j\n-4j,-100+1j\n7,8\n",
           " (3+0j)  (1.5e+00-2e-02j)\n (0+-4j)  (-1e+02+1j)\n (7+0j)  (8+0j)\n",
           "3;1,5 - 0,02i\n\u22124i;-100+i\n7;8\n",
           "i,j\n3,1.5\u22122E-2J\n-4J,-100+1J\n7,8\n",
       }) {
    io::Notices notices;
    EXPECT_EQ(values_of<std::complex<double>>(io::parse_text_matrix(text, {}, notices)), expected)
        << text;
  }
  for (const std::string cell : {"1+2", "2j+1", "1+2jj", "1+2+3j", "(1+2j"}) {
    EXPECT_THAT(refusal("1,2\n3," + cell), HasSubstr("line 2, column 2")) << cell;
  }
}

TEST(TextMatrix, ComplexExtremesReadBackAsTheyWereWritten) {
  const std::string text = "inf-infj,nan+nanj\n-0-0j,1e-300+1e+300j\n";
  io::Notices notices;
  std::string written;
  io::write_csv(io::parse_text_matrix(text, {}, notices),
                [&written](std::string_view piece) { written += piece; });
  EXPECT_EQ(written, text);
}

TEST(TextMatrix, AnyTextGivesAMatrixOrAnError) {
  EXPECT_TRUE(rc::check([] {
    const auto text =
        *rc::gen::container<std::string>(rc::gen::elementOf("0112,,;.-e \t\n\n\r\"#a"s));
    try {
      io::Notices notices;
      const io::Matrix matrix = io::parse_text_matrix(text, {}, notices);
      RC_ASSERT(std::ssize(values_of<double>(matrix)) == matrix.layout.rows * matrix.layout.cols);
    } catch (const Error& error) {
      RC_ASSERT(error.status() == Status::invalid_argument);
    }
  }));
}

} // namespace
} // namespace gemmsmith::test
