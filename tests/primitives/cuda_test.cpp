// Tests of the CUDA back end that do not need a GPU.
#include <fmt/core.h>

#include "backends/cuda/api.hpp"
#include "backends/cuda/compiler.hpp"
#include "backends/cuda/launch_validation.hpp"
#include "methods/cubature/rules.hpp"
#include "primitives/cuda/sources.hpp"
#include "problem/model.hpp"
#include "support/catch.hpp"
#include "support/larger.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

using test::has_nvrtc;

Model make_model(const std::string& integrand, int dimension) {
  Problem problem{integrand};
  for (int i = 1; i <= dimension; ++i) problem.over.push_back(fmt::format("x{}=0:1", i));
  problem.parameters = {{"secret", 2.5}};
  return build_model(problem);
}

cuda::KernelSource make_sample_source(const Program& program, const cuda::KernelVariant& variant) {
  return cuda::make_compiled_source(cuda::make_sample_spec(program), variant);
}

}  // namespace

TEST_CASE("every kernel and every formula function compiles", "[cuda]") {
  if (!has_nvrtc()) ORTHANT_SKIP("NVRTC is not installed");
  std::string all_functions_formula = "(x1 < x2 && x1 <= secret || x1 == x2 ? -x1/x2 : x2^2 - inf)";
  for (const std::string& call : test::make_calls_to_all_functions({"x", "y", "0.4"}))
    all_functions_formula += "+" + call;
  all_functions_formula += "+sum(i,1,500,t.dv(x/i)*t.z[1+mod(i,3)]+t.dv.cubic(y))";
  all_functions_formula += "+integral(u,0,x,abs(u-y)*t.dv(u)*integral(v,u,inf,exp(-secret*v)))";
  const auto is_compilable = [](const cuda::KernelSource& source) {
    return cuda::compile(source.text, 90).starts_with("\177ELF");
  };
  const Model all_functions_model = build_model({.integrand = all_functions_formula,
                                                 .over = {"x=0:1", "y=0:1"},
                                                 .let = {"x1=x", "x2=y"},
                                                 .parameters = {{"secret", 2}},
                                                 .tables = {"t=volume-element.csv"},
                                                 .base_directory = test::get_source_path("resources/examples")});
  CHECK(is_compilable(make_sample_source(compile(all_functions_model.integrands, 2), {cuda::CheckMode::kOnDemand})));
  CHECK(is_compilable(cuda::make_regions_source()));
  const Program long_program = compile(
      build_model({"sum(i,1,900,x[i] < a ? sin(x[i]/3) : 0)", {"x[1..900]=0:1"}, {}, {{"a", 0.5}}}).integrands, 900);
  REQUIRE(is_slow_to_compile(long_program));
  CHECK(is_compilable(make_sample_source(long_program, {cuda::CheckMode::kOnDemand, false, Periodization::kTent})));
  const Program multi_output_program = compile(make_model("[x1, I*x2, sum(i,1,500,sin(i*x3))]", 3).integrands, 3);
  for (const cuda::CheckMode check_mode :
       {cuda::CheckMode::kNone, cuda::CheckMode::kOnDemand, cuda::CheckMode::kAlways})
    CHECK(is_compilable(cuda::make_compiled_source(cuda::make_batch_spec(multi_output_program), {check_mode})));
  CHECK(is_compilable(cuda::make_compiled_source(
      cuda::make_rule_spec(multi_output_program, get_embedded_rule(3)->shape), {cuda::CheckMode::kNone})));
  for (const int dimension : {1, 3, 8, 15}) {
    const Model model = make_model("exp(-secret*x1)", dimension);
    const auto check_mode = static_cast<cuda::CheckMode>(dimension % 3);
    CHECK(is_compilable(cuda::make_compiled_source(
        cuda::make_rule_spec(compile(model.integrands, dimension), get_embedded_rule(dimension)->shape),
        {check_mode})));
  }
  for (const char* integrand : {"1", "x1", "x3", "[sin(x1*x3 + secret), li2(x2)]"})
    CHECK(is_compilable(
        cuda::make_compiled_source(cuda::make_product_spec(split_program(make_model(integrand, 3).integrands, 3, 2)))));
  CHECK(
      is_compilable(make_sample_source(compile(make_model("atan2(x1, x99)/betainc(2, x3, x4) + 1", 99).integrands, 99),
                                       {cuda::CheckMode::kOnDemand, false, Periodization::kTent})));
  CHECK(is_compilable(make_sample_source(compile(make_model("x1*x360", 360).integrands, 360),
                                         {cuda::CheckMode::kAlways, false, Periodization::kTent})));
}

TEST_CASE("the interpreter kernels compile, and formulas share them", "[cuda]") {
  if (!has_nvrtc()) ORTHANT_SKIP("NVRTC is not installed");
  using enum cuda::CheckMode;
  const Program small = compile(make_model("exp(-secret*x1)", 2).integrands, 2);
  const Program large = compile(make_model("[sum(i,1,500,sin(i*x30)), x2]", 40).integrands, 40);
  const Program special = compile(make_model("besselj(x1, x2)", 2).integrands, 2);
  const SplitProgram product = split_program(make_model("sin(x1*x3)", 3).integrands, 3, 2);
  const auto get_text = [](const cuda::KernelSpec& spec, const cuda::KernelVariant& variant) {
    return cuda::make_interpreter_source(spec, variant).value().text;
  };
  CHECK(get_text(cuda::make_sample_spec(small), {}) ==
        get_text(cuda::make_sample_spec(large), {kNone, false, Periodization::kNet}));
  CHECK(get_text(cuda::make_batch_spec(small), {kOnDemand}) == get_text(cuda::make_batch_spec(small), {kAlways}));
  for (const std::string& text :
       {get_text(cuda::make_sample_spec(special), {kNone, true}), get_text(cuda::make_batch_spec(small), {}),
        get_text(cuda::make_rule_spec(small, get_embedded_rule(2)->shape), {kOnDemand}),
        get_text(cuda::make_product_spec(product), {}), make_sample_source(large, {kNone, true}).text})
    CHECK(cuda::compile(text, 90).starts_with("\177ELF"));
}

TEST_CASE("the kernel cache handles a corrupt entry and a directory that cannot be created", "[cuda]") {
  if (!has_nvrtc()) ORTHANT_SKIP("NVRTC is not installed");
  const std::string source = "extern \"C\" __global__ void nothing() {}";
  const auto cache_directory = test::make_temporary_directory();
  const std::string binary = cuda::compile_cached(source, 90, cache_directory);
  const auto cache_file = std::filesystem::directory_iterator(cache_directory)->path();
  const auto write_time = std::filesystem::last_write_time(cache_file);
  CHECK(cuda::compile_cached(source, 90, cache_directory) == binary);
  CHECK(std::filesystem::last_write_time(cache_file) == write_time);
  std::filesystem::resize_file(cache_file, std::filesystem::file_size(cache_file) - 100);
  CHECK(cuda::compile_cached(source, 90, cache_directory) == binary);
  CHECK(cuda::compile_cached(source, 90, cache_file / "below-a-file") == binary);
}

TEST_CASE("device source contains no user identifiers and no parameter values", "[backends]") {
  const Model model = build_model({"evil_name*λ + secret", {"evil_name=0:1"}, {"λ=sin(evil_name)"}, {{"secret", 2.5}}});
  const std::string source = make_sample_source(compile(model.integrands, 1), {cuda::CheckMode::kOnDemand}).text;
  for (const char* text : {"evil", "λ", "secret", "2.5"}) CHECK_THAT(source, !ORTHANT_CONTAINS(text));
}

TEST_CASE("launch validation names the device limit that is exceeded", "[backends]") {
  const cuda::DeviceLimits limits{1024, 65536, 49152, 2147483647, 65535, 2048, 132};
  CHECK_NOTHROW(cuda::validate_launch(limits, {"k", 256, 255, 49152, 1}, 1000, 65535));
  CHECK_THROWS_WITH(cuda::validate_launch(limits, {"k", 2048, 8, 0, 1}, 1, 1),
                    ORTHANT_CONTAINS("2048 threads per block"));
  CHECK_THROWS_WITH(cuda::validate_launch(limits, {"k", 1024, 128, 0, 1}, 1, 1),
                    ORTHANT_CONTAINS("registers per block"));
  CHECK_THROWS_WITH(cuda::validate_launch(limits, {"k", 32, 8, 50000, 1}, 1, 1), ORTHANT_CONTAINS("shared memory"));
  CHECK_THROWS_WITH(cuda::validate_launch(limits, {"k", 32, 8, 0, 1}, 1, 70000), ORTHANT_CONTAINS("blocks along y"));
  CHECK_THROWS_WITH(cuda::validate_launch(limits, {"k", 32, 8, 0, 0}, 1, 1), ORTHANT_CONTAINS("resident block"));
}
