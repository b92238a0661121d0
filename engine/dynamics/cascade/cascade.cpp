// The parton cascade: time stepping and measurements.
#include <fmt/core.h>

#include <algorithm>

#include "dynamics/cascade/profile.hpp"
#include "dynamics/plots.hpp"
#include "primitives/verifying_backend.hpp"

namespace orthant::dynamics {
namespace {

constexpr double kMaxSubstepCount = 1000;
constexpr double kMaxDrawsPerParticle = 1000;  // Applies to each time step.
// The boost of a scattering amplifies its rounding error, and a particle may scatter several times in a step.
constexpr double kLockstepTolerance = 1e-9;

class CascadeSystem : public System {
 public:
  explicit CascadeSystem(SimulationContext& context)
      : context_(context),
        initial_state_(context.parameters),
        particle_count_(context.parameters.get_count("particles")),
        time_grid_(choose_time_grid()),
        gas_(context.executor, initial_state_.box, particle_count_, context.seed),
        expected_rate_per_sigma_(initial_state_.initialize_gas(gas_, context)),
        max_cell_occupancy_(gas_.find_max_cell_occupancy()),
        substep_count_(count_substeps()),
        initial_sigma_(get_sigma()) {
    if (context.reference_executor != nullptr)
      reference_gas_.emplace(*context.reference_executor, initial_state_.box, particle_count_, context.seed);
  }

  [[nodiscard]] TimeGrid get_time_grid() const override { return time_grid_; }
  [[nodiscard]] std::pair<double, const char*> get_step_work() const override {
    return {1.0 * particle_count_ * substep_count_, "particle-steps"};
  }
  void apply_parameter_changes() override { substep_count_ = count_substeps(); }

  StateRestorer save_state() override {
    return [this, restore_gas = gas_.save_state(),
            totals = std::tuple(initial_sigma_, initial_rate_, collision_count_, integrated_sigma_)] {
      restore_gas();
      std::tie(initial_sigma_, initial_rate_, collision_count_, integrated_sigma_) = totals;
    };
  }

  void advance(bool /*will_measure*/) override {
    const double dt = time_grid_.dt / substep_count_;
    for (int k = 0; k < substep_count_; ++k) {
      if (reference_gas_) reference_gas_->copy_from(gas_);
      gas_.stream_particles(dt);
      const double substep_collision_count = gas_.collide(get_probability_factor(dt));
      collision_count_ += substep_collision_count;
      if (!initial_rate_)
        initial_rate_ = substep_collision_count / (initial_state_.oversampling * initial_state_.get_volume() * dt),
        initial_sigma_ = get_sigma();
      if (reference_gas_) verify_substep(dt);
    }
    integrated_sigma_ += get_sigma() * time_grid_.dt;
  }

  std::vector<Parameter> measure() override {
    layer_moments_ = gas_.measure_layers();
    Moments total{};
    for (const Moments& layer : layer_moments_) total.add(layer);
    // In equilibrium <E> = 3 T and <E^2> = 12 T^2.
    return {{"energy", total.energy / initial_state_.oversampling},
            {"collisions_per_particle", collision_count_ / particle_count_},
            {"second_moment", 0.75 * total.squared_energy * total.count / (total.energy * total.energy)},
            {"tau", initial_state_.get_mean_density() * integrated_sigma_}};
  }

  void finalize_result(SimulationResult& result) const override {
    const ParameterValues& parameters = context_.parameters;
    const NumericTable& series = result.series;
    const Profile profile(initial_state_, layer_moments_);
    result.profile = profile.to_columns();
    result.measured = {{"energy", series.get_column("energy").back()},
                       {"energy_drift", std::abs(compute_drifts(series.get_column("energy")).back())},
                       {"collisions_per_particle", series.get_column("collisions_per_particle").back()}};
    const bool has_user_density = initial_state_.has_position_density || initial_state_.has_momentum_density;
    const bool is_uniform = !initial_state_.has_position_density && parameters["t_left"] == parameters["t_right"];
    // The collision rate of a uniform gas is constant. For any other gas, the expected rate applies only to the first
    // step.
    const bool is_steady = is_uniform && !initial_state_.has_momentum_density && result.completed_step_count > 0;
    if (initial_rate_)
      result.measured["collision_rate"] =
          is_steady ? collision_count_ / (initial_state_.oversampling * initial_state_.get_volume() * result.time)
                    : *initial_rate_;
    if (expected_rate_per_sigma_)
      result.expected["collision_rate"] =
          *expected_rate_per_sigma_ * (is_steady ? integrated_sigma_ / result.time : initial_sigma_);

    std::optional<RiemannSolution> exact_solution;
    if (!has_user_density && !is_uniform) {
      exact_solution.emplace(initial_state_.left_density * parameters["t_left"],
                             initial_state_.right_density * parameters["t_right"]);
      profile.compare_with_exact(*exact_solution, integrated_sigma_ == 0, result);
    }
    const auto [energy_panel, velocity_panel] = profile.make_panels(exact_solution, result.time);
    result.figure.rows = {{{energy_panel}}, {{velocity_panel}}};
    if (is_uniform) result.figure.rows = {{{make_relaxation_panel(result)}}, {{energy_panel}}};
    add_notes(result.notes);
  }

  void add_visualization(const FieldSlice& /*slice*/, SimulationResult& result) override {
    const Vec3 half_size = initial_state_.box.half_extent;
    Particles& particles = result.particles.emplace(Particles{{Axis{"x, fm", -half_size.x, half_size.x},
                                                               {"y, fm", -half_size.y, half_size.y},
                                                               {"z, fm", -half_size.z, half_size.z}},
                                                              {},
                                                              {},
                                                              "energy, GeV"});
    for (const Vec3 position : download_subsample<double>(context_.executor, gas_.get_positions()))
      particles.positions.push_back({position.x, position.y, position.z});
    for (const Vec3 p : download_subsample<double>(context_.executor, gas_.get_momenta()))
      particles.values.push_back(length(p));
  }

  NumericTable export_state() override {
    NumericTable state = make_state_table({"x", "y", "z", "px", "py", "pz"}, particle_count_);
    const std::vector<Vec3> positions = context_.executor.download(gas_.get_positions());
    const std::vector<Vec3> momenta = context_.executor.download(gas_.get_momenta());
    for (u32 i = 0; i < particle_count_; ++i)
      state.values.insert(state.values.end(),
                          {positions[i].x, positions[i].y, positions[i].z, momenta[i].x, momenta[i].y, momenta[i].z});
    return state;
  }

 private:
  [[nodiscard]] double get_sigma() const { return context_.parameters["sigma"] * kHbarC * kHbarC; }  // In fm^2.
  [[nodiscard]] double get_cell_length() const { return 1 / initial_state_.box.cells_per_length.x; }
  [[nodiscard]] double get_mean_free_path() const {
    return 1 / (std::max(initial_state_.left_density, initial_state_.right_density) * get_sigma());
  }
  // The collision probability of a pair is v_rel times this factor, where v_rel <= 2.
  [[nodiscard]] double get_probability_factor(double dt) const {
    return get_sigma() * dt * initial_state_.box.get_cell_count() /
           (initial_state_.oversampling * initial_state_.get_volume());
  }

  // If dt is 0, selects a step in which no particle crosses a cell and no collision probability exceeds 1.
  [[nodiscard]] TimeGrid choose_time_grid() const {
    const double requested_dt = context_.parameters["dt"];
    return make_time_grid(
        context_.parameters["time"],
        requested_dt > 0 ? requested_dt : std::min(get_cell_length(), 0.5 / get_probability_factor(1)));
  }

  [[nodiscard]] int count_substeps() const {
    const double required_count = std::max(std::ceil(2 * get_probability_factor(time_grid_.dt) * (1 - 1e-12)), 1.0);
    const double draws_per_particle = get_probability_factor(time_grid_.dt) * (max_cell_occupancy_ - 1);
    if (required_count > kMaxSubstepCount || draws_per_particle > kMaxDrawsPerParticle) {
      throw InputError(fmt::format(
          "in a step of {:.3g} fm/c, a pair's collision probability would be up to {:.3g}, and a particle would "
          "collide {:.3g} times; the limit of each is 1000. Lower sigma or dt, or add particles",
          time_grid_.dt, 2 * get_probability_factor(time_grid_.dt), draws_per_particle));
    }
    return static_cast<int>(required_count);
  }

  void add_notes(std::vector<std::string>& notes) const {
    if (substep_count_ > 1) {
      notes.push_back(fmt::format(
          "a pair's collision probability would be up to {:.3g} in one step, so each step is divided into {} sub-steps",
          2 * get_probability_factor(time_grid_.dt), substep_count_));
    }
    if (!initial_state_.has_position_density && get_cell_length() > get_mean_free_path()) {
      notes.push_back(fmt::format(
          "cells of {:.3g} fm are longer than the shortest mean free path, {:.3g} fm, which adds to the viscosity",
          get_cell_length(), get_mean_free_path()));
    }
  }

  Panel make_relaxation_panel(SimulationResult& result) const {
    const std::vector<double> times = result.series.get_column("time");
    const std::vector<double> moments = result.series.get_column("second_moment");
    std::vector<Series> curves = {make_line_series(times, moments, 0, "measured")};
    result.measured["second_moment"] = moments.back();
    if (!initial_state_.has_momentum_density) {
      std::vector<double> exact_moments = result.series.get_column("tau");
      result.expected["collisions_per_particle"] = exact_moments.back() / 2;
      for (double& value : exact_moments)
        value = context_.parameters.get_text("energies") == "bkw" ? compute_bkw_second_moment(value) : 1;
      result.expected["second_moment"] = exact_moments.back();
      curves.push_back(make_line_series(times, exact_moments, 1, "exact", Series::Style::kDashed));
    }
    return make_panel("Relaxation", make_time_axis(result, time_grid_.dt, "time, fm/c"), "⟨E²⟩ / equilibrium's",
                      std::move(curves));
  }

  void verify_substep(double dt) {
    reference_gas_->stream_particles(dt);
    reference_gas_->collide(get_probability_factor(dt));
    for (const auto& [name, get_array] :
         {std::pair("position", &Gas::get_positions), {"momentum", &Gas::get_momenta}}) {
      const std::vector<Vec3> actual = context_.executor.download((gas_.*get_array)());
      const std::vector<Vec3> expected = context_.reference_executor->download((*reference_gas_.*get_array)());
      const double tolerance =
          kLockstepTolerance * length(std::ranges::max(expected, {}, [](Vec3 v) { return dot(v, v); }));
      for (u32 i = 0; i < particle_count_; ++i) {
        const double absolute_error = length(actual[i] - expected[i]);
        verify_within_tolerance(absolute_error <= tolerance ? "" : fmt::format("the {} of particle {}", name, i),
                                length(expected[i]) + absolute_error, length(expected[i]), tolerance,
                                context_.executor.get_statistics());
      }
    }
  }

  SimulationContext& context_;
  GasInitialState initial_state_;
  u32 particle_count_;
  TimeGrid time_grid_;
  Gas gas_;
  std::optional<double> expected_rate_per_sigma_;
  double max_cell_occupancy_;  // Measured in the initial state.
  int substep_count_;
  double initial_sigma_;
  std::optional<double> initial_rate_;
  double collision_count_ = 0;
  double integrated_sigma_ = 0;  // The integral of sigma over time.
  std::vector<Moments> layer_moments_;
  std::optional<Gas> reference_gas_;
};

}  // namespace

const SystemFactory kCascadeFactory = {
    [](SimulationContext& context) -> std::unique_ptr<System> { return std::make_unique<CascadeSystem>(context); },
    [](const ParameterValues& parameters) {
      return 6e-8 * parameters["particles"] * parameters["time"] / parameters[parameters["dt"] > 0 ? "dt" : "cell"];
    }};

}  // namespace orthant::dynamics
