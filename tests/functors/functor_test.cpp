// Tests a user-defined functor on Kokkos. This is a separate executable because it needs the Kokkos compiler.
#include "orthant/kokkos.hpp"
#include "support/catch.hpp"

using namespace orthant;

namespace {

struct ExponentialFunctor {
  double rate;

  KOKKOS_INLINE_FUNCTION double operator()(const double* x) const { return exp(rate * x[0]) * x[1]; }
};

// Emulates a GPU's execution layout in host memory: one point per worker, many workers, and a functor that the host
// cannot call.
class GpuLayoutDevice final : public PortableDevice {
 public:
  [[nodiscard]] DeviceProperties get_properties() const override {
    return {"kokkos", "gpu-layout", "", false, 1, 150, 0};
  }
  void* allocate(std::size_t byte_count) override { return std::aligned_alloc(64, (byte_count + 63) / 64 * 64); }
  void release(void* memory) noexcept override { std::free(memory); }
  void copy(void* destination, const void* source, std::size_t byte_count, CopyDirection /*direction*/) override {
    std::memcpy(destination, source, byte_count);
  }
  void launch(const PortableKernel& kernel_variant, LaunchConfig launch_config) override {
    const ExecutionTraits<1, kokkos::Primitives, 2, ExponentialFunctor> traits{{}, {1}};
    for (u32 worker = launch_config.worker_count; worker-- > 0;)
      std::visit([&](const auto& kernel) { run_worker(kernel, traits, launch_config, worker); }, kernel_variant);
  }
};

}  // namespace

TEST_CASE("a functor matches the CPU's sums and the exact integral in both execution layouts") {
  const Function function = GENERATE(true, false)
                                ? kokkos_function<2>(ExponentialFunctor{1})
                                : Function{.argument_count = 2, .device = std::make_shared<GpuLayoutDevice>()};
  const char* method = GENERATE("auto", "cubature", "vegas", "qmc");
  const Result result = integrate({.integrand = "[f(x, y), f(x, 2)*sum(i,1,200,(y/2)^2/i/(i+1))]",
                                   .over = {"x = 0:1", "y = -1:2"},
                                   .settings = {.method = method, .rel = 1e-4, .verify = true},
                                   .histograms = {"x = 0:1:2"},
                                   .functions = {function}});
  CHECK(result.backend == "kokkos");
  REQUIRE(result.status == Status::kConverged);
  CHECK(result.verified_share.value() <= 1);
  CHECK_THAT(result.value.value(), WithinRel(1.5 * (M_E - 1), 2e-4));
}

TEST_CASE("a product rule matches the CPU's sums in the GPU execution layout") {
  const Result result =
      integrate({.integrand = "cos(a+2*b+3*c+d*h)",
                 .over = {"a=0:1", "b=0:1", "c=0:1", "d=0:1", "h=0:1"},
                 .settings = {.method = "cubature", .rel = 1e-11, .verify = true},
                 .functions = {{.argument_count = 2, .device = std::make_shared<GpuLayoutDevice>()}}});
  CHECK(result.status == Status::kConverged);
  CHECK(std::ranges::count(result.kernels, "product rule", &KernelTiming::name) == 2);
}

TEST_CASE("a result does not extend the lifetime of its functor") {
  Function function = kokkos_function<2>(ExponentialFunctor{1});
  const std::weak_ptr<PortableDevice> device = function.device;
  const Result result = integrate(over_box(std::move(function), {{0, 1}, {0, 1}}));
  CHECK(result.status == Status::kConverged);
  CHECK(device.expired());
}

TEST_CASE("an invalid use of a functor is rejected with the reason") {
  Function function = kokkos_function<2>(ExponentialFunctor{1});
  CHECK_THROWS_WITH(over_box(function, {{0, 1}}), ORTHANT_CONTAINS("takes 2 arguments"));
  Problem problem = over_box(function, {{0, 1}, {0, 1}}, {.backend = "sycl"});
  CHECK_THROWS_WITH(integrate(problem), ORTHANT_CONTAINS("runs on the kokkos"));
  problem.settings.backend = "kokkos";
  function.name = "g";
  problem.functions.push_back(function);
  CHECK_THROWS_WITH(integrate(problem), ORTHANT_CONTAINS("takes one function"));
}
