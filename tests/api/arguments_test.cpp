#include "support/trial.hpp"

#include <limits>

namespace gemmsmith::test {
namespace {

using testing::Each;

class Arguments : public testing::Test {
 protected:
  /// Also holds that a refused call writes nothing.
  std::string refusal(const ConstView& a, const ConstView& b, const View& c,
                      const GemmOptions& options = {}) {
    std::string message = error_of([&] { gemm(context, a, b, c, options); });
    EXPECT_THAT(host, Each(1));
    EXPECT_THAT(out.read(), Each(7));
    return message;
  }

  const Context& context = shared_context();
  std::vector<float> host = std::vector<float>(64, 1);
  DeviceMatrix ones{context, 4, 4, 1};
  DeviceMatrix out{context, 4, 4, 7};
};

TEST_F(Arguments, ShapesThatDoNotFitAreNamed) {
  EXPECT_EQ(refusal(row_major(host.data(), 4, 3), ones.view(), out.view()),
            "A has 3 columns but B has 4 rows");
  EXPECT_EQ(refusal(row_major(host.data(), 5, 4), ones.view(), out.view()),
            "C is 4 by 4 but A times B is 5 by 4");
  EXPECT_THAT(refusal(ones.view(), ones.view(), out.view(),
                      {.beta = 1, .c_input = row_major(host.data(), 2, 4)}),
              HasSubstr("c_input is 2 by 4"));
  EXPECT_THAT(refusal(strided(host.data(), -4, 4, 4, 1), ones.view(), out.view()),
              HasSubstr("A is -4 by 4"));
  EXPECT_THAT(error_of([&] { row_major(host.data(), 4, 4, 3); }),
              HasSubstr("leading dimension is 3"));
}

TEST_F(Arguments, SizeArithmeticCannotWrap) {
  DevicePointer<float> far = ones.pointer();
  far.offset = SIZE_MAX;
  EXPECT_THAT(refusal(row_major(far, 4, 4), ones.view(), out.view()),
              HasSubstr("A's offset is 18446744073709551615"));
  for (const Index stride : {std::numeric_limits<Index>::max(), std::numeric_limits<Index>::min(),
                             Index{1} << 62, Index{1} << 60}) {
    const auto names_it = AllOf(HasSubstr("B ("), HasSubstr(fmt::format("row stride {}", stride)));
    EXPECT_THAT(refusal(ones.view(), strided(ones.pointer(), 4, 4, stride, 1), out.view()),
                names_it);
    EXPECT_THAT(refusal(ones.view(), strided(host.data(), 4, 4, stride, 1), out.view()), names_it);
  }
}

TEST_F(Arguments, StrideOfAnAxisWithOneElementIsIgnored) {
  const Index wild = std::numeric_limits<Index>::min();
  gemm(context, strided(ones.pointer(), 1, 4, wild, 1), ones.view(),
       strided(host.data(), 1, 4, wild, 1));
  EXPECT_THAT(std::vector(host.begin(), host.begin() + 5), testing::ElementsAre(4, 4, 4, 4, 1));
}

TEST_F(Arguments, ViewMustLieInsideItsBuffer) {
  EXPECT_THAT(refusal(ones.view(), ones.view(), row_major(out.pointer(), 4, 4, 5)),
              HasSubstr("reaches elements 0 to 18, but its buffer holds 16"));
  EXPECT_THAT(refusal(strided(ones.pointer(), 4, 4, -4, 1), ones.view(), out.view()),
              HasSubstr("elements -12 to 3"));
}

TEST_F(Arguments, OutputThatSharesElementsIsRefused) {
  EXPECT_THAT(refusal(out.view(), ones.view(), out.view()), HasSubstr("C shares elements with A"));
  EXPECT_THAT(refusal(ones.view(), row_major(host.data(), 4, 4), row_major(host.data() + 15, 4, 4)),
              HasSubstr("C shares elements with B"));
  EXPECT_THAT(refusal(ones.view(), ones.view(), strided(out.pointer(), 4, 4, 0, 1)),
              HasSubstr("with itself"));
  EXPECT_THAT(refusal(ones.view(), ones.view(), out.view(),
                      {.beta = 1, .c_input = out.view().transposed()}),
              HasSubstr("with c_input"));
}

TEST_F(Arguments, SharingIsSeenThroughSubBuffersAndHostPointers) {
  const cl_buffer_region region{.origin = 0, .size = 16 * sizeof(float)};
  cl::Buffer parent = out.buffer();
  const cl::Buffer part =
      parent.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
  EXPECT_THAT(
      refusal(row_major(DevicePointer<float>{.buffer = part()}, 4, 4), ones.view(), out.view()),
      HasSubstr("shares elements with A"));

  const cl::Buffer over_host(engine_of(context).queue().context, CL_MEM_USE_HOST_PTR,
                             16 * sizeof(float), host.data());
  EXPECT_THAT(refusal(row_major(DevicePointer<float>{.buffer = over_host()}, 4, 4), ones.view(),
                      row_major(host.data(), 4, 4)),
              HasSubstr("shares elements with A"));
}

TEST_F(Arguments, BufferMustSuitItsUse) {
  const cl::Buffer read_only(engine_of(context).queue().context, CL_MEM_READ_ONLY,
                             16 * sizeof(float));
  EXPECT_THAT(refusal(ones.view(), ones.view(),
                      row_major(DevicePointer<float>{.buffer = read_only()}, 4, 4)),
              HasSubstr("CL_MEM_READ_ONLY"));
  const DeviceMatrix foreign(Context{}, 4, 4, 1);
  EXPECT_THAT(refusal(foreign.view(), ones.view(), out.view()),
              HasSubstr("another OpenCL context"));
}

TEST_F(Arguments, TypesScalarsAndPointersAreChecked) {
  const std::vector<double> wide(16);
  EXPECT_THAT(refusal(row_major(wide.data(), 4, 4), ones.view(), out.view()),
              HasSubstr("A is f64 but B is f32"));
  EXPECT_THAT(refusal(ones.view(), ones.view(), out.view(), {.alpha = 1e300}),
              HasSubstr("alpha is 1e+300"));
  EXPECT_THAT(refusal(row_major(static_cast<float*>(nullptr), 4, 4), ones.view(), out.view()),
              HasSubstr("has neither"));
  const ConstView crooked{
      gemmsmith_host_view(GEMMSMITH_F32, std::as_bytes(std::span{host}).data() + 1, 4, 4, 4, 1)};
  EXPECT_THAT(refusal(crooked, ones.view(), out.view()), HasSubstr("multiple of 4"));
  const std::array<cl_event, 1> null_event{};
  EXPECT_THAT(refusal(ones.view(), ones.view(), out.view(), {.wait_for = null_event}),
              HasSubstr("wait_for[0]"));
}

TEST_F(Arguments, CInterfaceGivesAStatusAndAMessage) {
  const gemmsmith_view a = ones.view().raw();
  const gemmsmith_view c = out.view().raw();
  const auto message = [&](const gemmsmith_view* left, const gemmsmith_gemm_options* options) {
    EXPECT_EQ(gemmsmith_gemm(context.raw(), left, &a, &c, options, nullptr),
              GEMMSMITH_INVALID_ARGUMENT);
    return std::string(gemmsmith_error_message());
  };
  EXPECT_EQ(message(nullptr, nullptr), "A is null");
  const gemmsmith_view unset{};
  EXPECT_THAT(message(&unset, nullptr), HasSubstr("A's struct_size is 0"));
  gemmsmith_view odd = a;
  odd.type = 99;
  EXPECT_THAT(message(&odd, nullptr), HasSubstr("A's type is 99"));
  gemmsmith_gemm_options options = gemmsmith_default_gemm_options();
  options.alpha.imag = 1;
  EXPECT_THAT(message(&a, &options), HasSubstr("alpha's imaginary part"));
  EXPECT_EQ(gemmsmith_gemm(nullptr, &a, &a, &c, nullptr, nullptr), GEMMSMITH_INVALID_ARGUMENT);
  EXPECT_EQ(gemmsmith_context_create(nullptr, nullptr), GEMMSMITH_INVALID_ARGUMENT);
}

TEST_F(Arguments, LongerStructOfALaterVersionWorksWhileItsNewFieldsAreZero) {
  struct {
    gemmsmith_gemm_options known = gemmsmith_default_gemm_options();
    std::uint64_t later = 0;
  } options;
  options.known.struct_size = sizeof options;
  const gemmsmith_view a = ones.view().raw();
  const gemmsmith_view c = row_major(host.data(), 4, 4).raw();
  EXPECT_EQ(gemmsmith_gemm(context.raw(), &a, &a, &c, &options.known, nullptr), GEMMSMITH_OK);
  EXPECT_EQ(host.front(), 4);
  options.later = 1;
  EXPECT_EQ(gemmsmith_gemm(context.raw(), &a, &a, &c, &options.known, nullptr),
            GEMMSMITH_UNSUPPORTED);
}

TEST_F(Arguments, BadSettingsAreNamed) {
  EXPECT_THAT(error_of([] { Context{"no such card"}; }), HasSubstr("'no such card'"));
  const ScopedVariable limit("GEMMSMITH_MEMORY_LIMIT", "lots");
  EXPECT_THAT(error_of([] { Context{}; }), HasSubstr("GEMMSMITH_MEMORY_LIMIT is 'lots'"));
}

} // namespace
} // namespace gemmsmith::test
