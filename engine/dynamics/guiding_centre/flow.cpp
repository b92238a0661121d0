// The guiding-centre system: its initial state, invariants and visualization.
#include <fmt/format.h>

#include <algorithm>

#include "dynamics/guiding_centre/growth.hpp"
#include "dynamics/guiding_centre/solver.hpp"
#include "dynamics/plots.hpp"
#include "dynamics/typed_density.hpp"
#include "primitives/cpu/host_function.hpp"
#include "primitives/verifying_backend.hpp"

namespace orthant::dynamics {
namespace {

constexpr u64 kMaxPixelsPerSide = 768;  // Limits the resolution of a slice.
constexpr std::array kAxisNames = {"x", "y", "z"};

Grid make_grid(const ParameterValues& parameters) {
  const Grid grid{parameters.get_count("nx"),
                  parameters.get_count("ny"),
                  parameters.get_count("nz"),
                  {parameters["lx"], parameters["ly"], parameters["lz"]}};
  if (grid.nz == 2 || grid.nz == 3) reject_setting("nz", "cubic interpolation needs 4 nodes; 1 gives two dimensions");
  return grid;
}

Basis make_field_basis(const ParameterValues& parameters) {
  const Vec3 field = {parameters["bx"], parameters["by"], parameters["bz"]};
  if (length(field) == 0) reject_setting("bz", "bx, by and bz are all 0, so the field has no direction");
  return make_basis(field, parameters["v_parallel"]);
}

std::vector<std::string> format_ranges(const Grid& grid) {
  std::vector<std::string> ranges = {fmt::format("x = 0:{}", grid.extent.x), fmt::format("y = 0:{}", grid.extent.y)};
  if (grid.nz > 1) ranges.push_back(fmt::format("z = 0:{}", grid.extent.z));
  return ranges;
}

Vec3 get_node_position(const Grid& grid, u64 i) {
  const GridNode node = grid.get_node(i);
  return {grid.extent.x * node.x / grid.nx, grid.extent.y * node.y / grid.ny, grid.extent.z * node.z / grid.nz};
}

// Evaluates `program` at the position of each node plus `shift`.
std::vector<double> evaluate_on_grid(const Program& program, const Grid& grid, int thread_count, Vec3 shift = {}) {
  RunStatistics unused_statistics;
  Executor host(Executor::Kind::kCpu, thread_count, unused_statistics);
  require_host_memory(sizeof(double) * static_cast<double>(grid.get_node_count()), "the initial density");
  std::vector<double> values(grid.get_node_count());
  std::vector<HostFunction> functions;
  for (int thread = 0; thread < thread_count; ++thread) functions.emplace_back(program);
  host.run_chunks("", values.size() / grid.nx, values.size(), [&](std::size_t row, int thread) {
    Matrix points(grid.nx, program.input_count);
    for (u32 i = 0; i < grid.nx; ++i) {
      const Vec3 position = get_node_position(grid, row * grid.nx + i) + shift;
      std::copy_n(std::array{position.x, position.y, position.z}.begin(), program.input_count, points[i].begin());
    }
    const Matrix results = functions[thread](points);
    for (u32 i = 0; i < grid.nx; ++i) values[row * grid.nx + i] = results[i][0];
  });
  if (const auto non_finite = std::ranges::find_if_not(values, [](double value) { return is_finite(value); });
      non_finite != values.end()) {
    const Vec3 position = get_node_position(grid, non_finite - values.begin());
    reject_setting("density", fmt::format("it is not finite at x = {:g}, y = {:g}{}", position.x, position.y,
                                          grid.nz > 1 ? fmt::format(", z = {:g}", position.z) : ""));
  }
  return values;
}

class GuidingCenterSystem : public System {
 public:
  explicit GuidingCenterSystem(SimulationContext& context)
      : context_(context),
        grid_(make_grid(context.parameters)),
        basis_(make_field_basis(context.parameters)),
        time_grid_(make_time_grid(context.parameters["time"], context.parameters["dt"])),
        density_(context, "density", format_ranges(grid_)),
        solver_(context.executor, grid_, basis_, time_grid_.dt) {
    solver_.initialize(evaluate_on_grid(density_.get_program(), grid_, context.executor.get_thread_count()));
    if (context.reference_executor != nullptr)
      reference_solver_.emplace(*context.reference_executor, grid_, basis_, time_grid_.dt);
    compute_expected_invariants();
    expected_.merge(compute_expected_growth(context));
  }

  [[nodiscard]] TimeGrid get_time_grid() const override { return time_grid_; }
  [[nodiscard]] std::pair<double, const char*> get_step_work() const override {
    return {grid_.get_node_count(), "node-steps"};
  }

  StateRestorer save_state() override { return solver_.save_state(); }

  void advance(bool /*will_measure*/) override {
    if (reference_solver_) reference_solver_->copy_from(solver_);
    if (!solver_.advance() || (reference_solver_ && !reference_solver_->advance())) {
      throw InputError(fmt::format(
          "a time step of {:g} is too large: at t = {:g} the strain rate is so high that a characteristic's "
          "linear system is singular. Set dt to {:g} or less",
          time_grid_.dt, time_grid_.dt * static_cast<double>(context_.executor.get_statistics().step - 1),
          time_grid_.dt / 2));
    }
    if (reference_solver_) verify_step();
  }

  std::vector<Parameter> measure() override {
    using enum MeasureFlow::Sum;
    const auto [sums, maxima] = solver_.measure();
    const auto node_count = static_cast<double>(grid_.get_node_count());
    return {{"mass", sums[kDensity] / node_count},
            {"energy", sums[kSquaredField] / (2 * node_count * node_count)},
            {"enstrophy", sums[kSquaredDensity] / (2 * node_count)},
            {"lowest_density", -maxima[MeasureFlow::kNegatedMinDensity]},
            {"highest_density", maxima[MeasureFlow::kMaxDensity]},
            {"first_harmonic", std::sqrt(sums[kFirstHarmonic]) / node_count},
            {"transverse_energy", sums[kSquaredDriftY] / (2 * node_count)}};
  }

  void finalize_result(SimulationResult& result) const override {
    const NumericTable& series = result.series;
    const std::vector<double> times = series.get_column("time");
    const double rms_density = std::sqrt(2 * series.get_column("enstrophy").front());
    result.expected = expected_;
    std::vector<Series> invariants;
    for (const std::string name : {"mass", "energy", "enstrophy"}) {
      // The mass may be 0, so its drift is relative to the density's root mean square.
      const std::vector<double> drift =
          compute_drifts(series.get_column(name), name == "mass" ? std::optional(rms_density) : std::nullopt);
      result.measured[name + "_drift"] = std::abs(drift.back());
      result.measured["initial_" + name] = series.get_column(name).front();
      invariants.push_back(make_line_series(times, drift, invariants.size() + 1, name));
    }
    for (const char* name : {"lowest_density", "highest_density", "transverse_energy"})
      result.measured[name] = series.get_column(name).back();
    if (context_.parameters.get_preset().name == "translation-3d" &&
        context_.parameters.matches_preset({"density", "lx", "ly", "lz"}) && result.is_finished())
      result.measured["translation_error"] =
          find_max_difference(evaluate_on_grid(density_.get_program(), grid_, context_.executor.get_thread_count(),
                                               basis_.parallel_velocity * -result.time))
              .first;
    const Axis time_axis = make_time_axis(result, time_grid_.dt);
    result.figure.rows = {{{fit_growth_rate(context_.parameters, time_axis, result)}},
                          {{make_panel("Invariants", time_axis, "relative drift", invariants)}}};
  }

  void add_visualization(const FieldSlice& slice, SimulationResult& result) override {
    const std::array<u64, 3> node_counts = {grid_.nx, grid_.ny, grid_.nz};
    const std::array<u64, 3> strides = {1, grid_.nx, u64{grid_.nx} * grid_.ny};
    const std::array sizes = {grid_.extent.x, grid_.extent.y, grid_.extent.z};
    const int normal_axis = grid_.nz > 1 ? slice.axis : 2;
    const int horizontal_axis = normal_axis == 0 ? 1 : 0;
    const int vertical_axis = normal_axis == 2 ? 1 : 2;
    const u64 plane_index = std::min(static_cast<u64>(slice.fraction * static_cast<double>(node_counts[normal_axis])),
                                     node_counts[normal_axis] - 1);
    const auto make_side = [&](int axis) {
      return ExtractSlice::SliceAxis{std::min(node_counts[axis], kMaxPixelsPerSide), node_counts[axis], strides[axis]};
    };
    const Array<double> pixels = context_.executor.make_array<double>(make_side(horizontal_axis).pixel_count *
                                                                      make_side(vertical_axis).pixel_count);
    context_.executor.for_each(
        pixels.size(), ExtractSlice{solver_.get_density().data() + plane_index * strides[normal_axis], pixels.data(),
                                    make_side(horizontal_axis), make_side(vertical_axis)});
    // Each node is at the centre of its pixel.
    const Point half_pixel = {sizes[horizontal_axis] / static_cast<double>(2 * make_side(horizontal_axis).pixel_count),
                              sizes[vertical_axis] / static_cast<double>(2 * make_side(vertical_axis).pixel_count)};
    const Bounds2D bounds = {{-half_pixel.x, -half_pixel.y},
                             {sizes[horizontal_axis] - half_pixel.x, sizes[vertical_axis] - half_pixel.y}};
    const HeatMap heat_map{bounds, static_cast<int>(make_side(horizontal_axis).pixel_count),
                           static_cast<int>(make_side(vertical_axis).pixel_count), context_.executor.download(pixels),
                           std::vector<bool>(pixels.size(), true)};
    result.is_field_3d = grid_.nz > 1;
    result.field = {grid_.nz > 1 ? fmt::format("{} = {:.4g}", kAxisNames[normal_axis],
                                               sizes[normal_axis] * static_cast<double>(plane_index) /
                                                   static_cast<double>(node_counts[normal_axis]))
                                 : "",
                    {kAxisNames[horizontal_axis], bounds.low.x, bounds.high.x},
                    {kAxisNames[vertical_axis], bounds.low.y, bounds.high.y},
                    {},
                    colorize_heat_map(heat_map, false, "density")};
  }

  NumericTable export_state() override {
    NumericTable state =
        make_state_table({"x", "y", "z", "density", "potential", "ux", "uy", "uz"}, grid_.get_node_count());
    const std::vector<double> density = context_.executor.download(solver_.get_density());
    const std::vector<Complex> drift = context_.executor.download(solver_.get_drift());
    const std::vector<Complex> potential = solver_.compute_potential();
    for (u64 i = 0; i < density.size(); ++i) {
      const Vec3 position = get_node_position(grid_, i);
      const Vec3 u = basis_.to_transverse_velocity(drift[i]) + basis_.parallel_velocity;
      state.values.insert(state.values.end(),
                          {position.x, position.y, position.z, density[i], potential[i].re, u.x, u.y, u.z});
    }
    return state;
  }

 private:
  void compute_expected_invariants() {
    const double volume = grid_.extent.x * grid_.extent.y * (grid_.nz > 1 ? grid_.extent.z : 1);
    const double enstrophy =
        solver_.measure().sums[MeasureFlow::kSquaredDensity] / static_cast<double>(2 * grid_.get_node_count());
    for (const auto& [name, integrand, scale] :
         {std::tuple("mass", "density_", std::sqrt(2 * enstrophy)), {"enstrophy", "density_^2/2", 0}}) {
      Problem problem = density_.make_integral(integrand);
      problem.settings.method = "cubature";
      const std::optional<double> integral = compute_expected_value(problem, context_, kHighAccuracy, scale * volume);
      if (integral) expected_[fmt::format("initial_{}", name)] = *integral / volume;
      if (!integral)
        context_.notes.push_back(
            fmt::format("the integrator could not compute the density's exact {} within its evaluation budget", name));
    }
  }

  // Returns the maximum absolute difference between `other` and the current density, and the index of its node.
  [[nodiscard]] std::pair<double, std::size_t> find_max_difference(const std::vector<double>& other) const {
    const std::vector<double> density = context_.executor.download(solver_.get_density());
    std::pair<double, std::size_t> max_difference;
    for (std::size_t i = 0; i < density.size() && !std::isnan(max_difference.first); ++i) {
      if (!(std::abs(density[i] - other[i]) <= max_difference.first))
        max_difference = {std::abs(density[i] - other[i]), i};
    }
    return max_difference;
  }

  // The tolerance grows with the grid dimensions: the rounding error of a departure point is relative to the grid's
  // extent, and the density may vary by its full amplitude between adjacent nodes.
  void verify_step() {
    const std::vector<double> reference_density =
        context_.reference_executor->download(reference_solver_->get_density());
    const std::size_t i = find_max_difference(reference_density).second;
    double actual_density = 0;
    context_.executor.download(&actual_density, solver_.get_density().data() + i, 1);
    const double max_abs_density =
        std::abs(std::ranges::max(reference_density, {}, [](double value) { return std::abs(value); }));
    verify_within_tolerance(fmt::format("the density at node {}", i), actual_density, reference_density[i],
                            kEpsilon * max_abs_density * (64 + 4.0 * (grid_.nx + grid_.ny + grid_.nz)) + 1e-300,
                            context_.executor.get_statistics());
  }

  SimulationContext& context_;
  Grid grid_;
  Basis basis_;
  TimeGrid time_grid_;
  UserDensity density_;
  FlowSolver solver_;
  std::optional<FlowSolver> reference_solver_;
  std::map<std::string, double> expected_;
};

}  // namespace

const SystemFactory kGuidingCenterFactory = {[](SimulationContext& context) -> std::unique_ptr<System> {
                                               return std::make_unique<GuidingCenterSystem>(context);
                                             },
                                             [](const ParameterValues& parameters) {
                                               return (parameters["nz"] > 1 ? 3e-7 : 1e-7) * parameters["nx"] *
                                                      parameters["ny"] * parameters["nz"] * parameters["time"] /
                                                      parameters["dt"];
                                             }};

}  // namespace orthant::dynamics
