// Damaged files. tests/cli reads sound ones, as NumPy and safetensors write them.
#include "io/npy.hpp"
#include "io/safetensors.hpp"
#include "support/helpers.hpp"
#include "support/property.hpp"

#include <fmt/format.h>

namespace gemmsmith::test {
namespace {

std::string with_length(const std::string& header, std::size_t length_bytes) {
  std::string length(length_bytes, '\0');
  length[0] = static_cast<char>(header.size() % 256);
  length[1] = static_cast<char>(header.size() / 256);
  return length + header;
}

std::string npy(const std::string& dtype, const std::string& shape, std::size_t data_bytes) {
  const auto header =
      fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}}}\n", dtype, shape);
  return std::string(io::npy_magic) + '\1' + '\0' + with_length(header, 2) +
         std::string(data_bytes, '\0');
}

std::string safetensors(const std::string& shape, const std::string& offsets,
                        std::size_t data_bytes) {
  const auto header =
      fmt::format(R"({{"w":{{"dtype":"F32","shape":{},"data_offsets":{}}}}})", shape, offsets);
  return with_length(header, 8) + std::string(data_bytes, '\0');
}

io::Matrix parse(const std::string& bytes, bool is_npy) {
  // On the heap and of exactly this size, so that ASan sees a read past the end.
  const io::Storage exact = io::storage_of(std::vector<char>(bytes.begin(), bytes.end()));
  io::Notices notices;
  return is_npy ? io::parse_npy(exact, {}, notices)
                : io::parse_safetensors(exact, "w", {}, notices);
}

std::string refusal(const std::string& bytes) {
  return error_of([&] { parse(bytes, bytes.starts_with(io::npy_magic)); });
}

TEST(Npy, HeaderThatClaimsTooMuchIsRefusedBeforeAllocating) {
  EXPECT_THAT(refusal(npy("'<f4'", "(100000, 100000)", 16)),
              HasSubstr("40000000000 bytes, but 16 follow"));
  EXPECT_THAT(refusal(npy("'<f8'", "(4294967296, 4294967296)", 16)), HasSubstr("overflows"));
  EXPECT_THAT(refusal(npy("'<f4'", "(0, 1000000000000000000)", 0)), HasSubstr("2^40"));
  EXPECT_THAT(refusal(npy("'<f4'", "(-2, 2)", 16)), HasSubstr("'-2'"));
}

TEST(Npy, ArrayThatIsNotOfMatricesIsRefused) {
  EXPECT_THAT(refusal(npy("'<c32'", "(1, 1)", 32)), HasSubstr("'<c32'"));
  EXPECT_THAT(refusal(npy("'|O'", "(1, 1)", 8)), HasSubstr("'|O'"));
  EXPECT_THAT(refusal(npy("[('x', '<f4')]", "(1,)", 8)), HasSubstr("records"));
  std::string ones;
  for (int axis = 0; axis < 65; ++axis) ones += "1,";
  EXPECT_THAT(refusal(npy("'<f4'", '(' + ones + ')', 4)), HasSubstr("65 dimensions"));
  EXPECT_THAT(refusal(npy("'<f4'", "()", 4)), HasSubstr("0 dimensions"));
}

TEST(Npy, HeaderOfPython2IsRead) {
  EXPECT_EQ(parse(npy("\"<f4\"", "(2L, 3L)", 24), true).layout, core::dense_rows(2, 3));
}

TEST(Safetensors, OffsetsMustMatchTheShapeAndTheFile) {
  EXPECT_THAT(refusal(safetensors("[2,2]", "[0,16]", 15)), HasSubstr("truncated"));
  EXPECT_THAT(refusal(safetensors("[2,2]", "[0,12]", 16)), HasSubstr("do not span"));
  EXPECT_THAT(refusal(safetensors("[2,2]", "[16,0]", 16)), HasSubstr("do not span"));
  EXPECT_THAT(refusal(safetensors("[2,-2]", "[0,16]", 16)), HasSubstr("list of sizes"));
  EXPECT_THAT(refusal(safetensors("[2,2", "[0,16]", 16)), HasSubstr("damaged"));
}

TEST(BinaryFiles, EveryTruncationIsRefused) {
  for (const bool is_npy : {true, false}) {
    const std::string whole =
        is_npy ? npy("'<f4'", "(2, 2)", 16) : safetensors("[2,2]", "[0,16]", 16);
    EXPECT_EQ(parse(whole, is_npy).layout, core::dense_rows(2, 2));
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THAT(error_of([&] { parse(whole.substr(0, size), is_npy); }), HasSubstr("truncated"));
    }
  }
}

TEST(BinaryFiles, AnyDamageGivesAMatrixOrAnError) {
  EXPECT_TRUE(rc::check([] {
    const bool is_npy = between(0, 1) == 0;
    std::string bytes = is_npy ? npy("'<f4'", "(2, 2)", 16) : safetensors("[2,2]", "[0,16]", 16);
    for (core::Index count = between(1, 3); count > 0; --count) {
      bytes[static_cast<std::size_t>(between(0, std::ssize(bytes) - 1))] =
          *rc::gen::elementOf(std::string("09,()[]'\" \xff"));
    }
    try {
      const io::Matrix matrix = parse(bytes, is_npy);
      RC_ASSERT(io::count_of(io::shape_of(matrix)) == io::element_count(matrix));
      RC_ASSERT(io::element_count(matrix) <= std::ssize(bytes));
    } catch (const Error& error) {
      RC_ASSERT(error.status() == Status::invalid_argument);
    }
  }));
}

} // namespace
} // namespace gemmsmith::test
