// Compares a portable back end with the CPU back end on the benchmark suite: orthant-portable [THREADS [PROBLEM]].
// It measures SYCL when a SYCL compiler builds it, and otherwise Kokkos.
#include <cstdio>
#include <map>

#include "bench/compiled.hpp"
#ifdef SYCL_LANGUAGE_VERSION
#include "orthant/sycl.hpp"
#define ORTHANT_PORTABLE_FUNCTION orthant::sycl_function
#else
#include "orthant/kokkos.hpp"
#define ORTHANT_PORTABLE_FUNCTION orthant::kokkos_function
#endif

namespace {

using namespace orthant;

// Inlines `functor` into a loop over a block of points, which is the fastest form for the CPU back end.
template <int kDimension, class Functor>
Function::Batch make_inlined_batch(const Functor& functor) {
  return [functor](std::span<const double* const> rows, std::span<double> out) {
    for (std::size_t i = 0; i < out.size(); ++i) {
      std::array<double, kDimension> x{};
      for (int axis = 0; axis < kDimension; ++axis) x[axis] = rows[axis][i];
      out[i] = functor(x.data());
    }
  };
}

class Comparison {
 public:
  explicit Comparison(int thread_count) : thread_count_(thread_count) {}

  void add_problem(const Problem& formula, const Function& native, const Function& portable) {
    const std::string backend = portable.device->get_properties().backend;
    const std::vector<Range> cube(formula.over.size(), {0, 1});
    for (const char* method : {"auto", "cubature", "vegas", "qmc"}) {
      const std::array times = {measure_time(over_box(native, cube), method, "cpu"),
                                measure_time(over_box(portable, cube), method, backend),
                                measure_time(formula, method, "cpu"), measure_time(formula, method, backend)};
      std::printf("%-16s %-8s functor %7.2f %7.2f   formula %7.2f %7.2f %s\n", formula.title.c_str(), method, times[0],
                  times[1], times[2], times[3], method == std::string("auto") ? "ms" : "ns");
      std::fflush(stdout);
      rows_[method].push_back(times);
    }
  }

  void print_summary() const {
    for (const auto& [method, rows] : rows_) {
      std::printf("%-8s", method.c_str());
      for (const int column : {0, 2}) {
        double native = 1;
        double portable = 1;
        double max_ratio = 0;
        for (const auto& times : rows) {
          native *= std::pow(times[column], 1.0 / static_cast<double>(rows.size()));
          portable *= std::pow(times[column + 1], 1.0 / static_cast<double>(rows.size()));
          max_ratio = std::max(max_ratio, times[column + 1] / times[column]);
        }
        std::printf("   %s %6.2f %6.2f, %.2fx (worst %.2fx)", column == 0 ? "functor" : "formula", native, portable,
                    portable / native, max_ratio);
      }
      std::printf("\n");
    }
  }

 private:
  // Returns the minimum over two runs. For "auto", it is the milliseconds to reach a tolerance of 1e-5 or the
  // evaluation budget; for other methods, it is the nanoseconds per evaluation.
  [[nodiscard]] double measure_time(Problem problem, const std::string& method, const std::string& backend) const {
    const bool is_auto = method == "auto";
    problem.settings = {.method = method,
                        .backend = backend,
                        .rule = is_auto ? "auto" : "adaptive",
                        .rel = is_auto ? 1e-5 : 1e-15,
                        .max_evals = 4'000'000,
                        .threads = thread_count_};
    double min_time = infinity();
    for (int round = 0; round < 2; ++round) {
      const Result result = integrate(problem);
      min_time = std::min(min_time, is_auto ? 1e3 * result.seconds.integrate
                                            : 1e9 * result.seconds.integrate / static_cast<double>(result.evaluations));
    }
    return min_time;
  }

  int thread_count_;
  std::map<std::string, std::vector<std::array<double, 4>>> rows_;
};

}  // namespace

int main(int argc, char** argv) try {
  Comparison comparison(argc > 1 ? std::stoi(argv[1]) : 1);
  test::for_each_compiled_integrand([&]<int kDimension>(const std::string& name, const auto& functor) {
    for (const Problem& problem : load_benchmark_suite()) {
      if (problem.title == name && (argc < 3 || name == argv[2]))
        comparison.add_problem(problem, {.batch = make_inlined_batch<kDimension>(functor)},
                               ORTHANT_PORTABLE_FUNCTION<kDimension>(functor));
    }
  });
  comparison.print_summary();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
