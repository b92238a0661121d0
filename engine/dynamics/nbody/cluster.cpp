// The N-body system, integrated with the kick-drift-kick leapfrog.
#include <fmt/core.h>

#include <algorithm>

#include "dynamics/nbody/forces.hpp"
#include "dynamics/nbody/initial_state.hpp"
#include "dynamics/plots.hpp"

namespace orthant::dynamics {
namespace {

constexpr u32 kMaxBodiesWithTrails = 3;
constexpr std::size_t kMaxTrailPointCount = 6000;
constexpr double kHostBytesPerBody = 150;
constexpr double kEnergyDriftWarningThreshold = 0.01;

template <class Real>
Vec3 to_vec3(const Vec4<Real>& quad) {
  return {quad.x, quad.y, quad.z};
}

template <class Real>
class NBodySystem : public System {
  using Record = Vec4<Real>;

 public:
  explicit NBodySystem(SimulationContext& context)
      : context_(context),
        executor_(context.executor),
        body_count_(get_checked_body_count(context)),
        time_grid_{context.parameters.get_count("steps"), context.parameters["dt"]},
        force_evaluator_(executor_, body_count_, context.parameters["softening"],
                         {context.parameters.get_count("tile"), context.parameters.get_count("block")}),
        initial_state_(make_nbody_initial_state(context)),
        accelerations_(executor_.make_array<Record>(body_count_)) {
    upload_initial_state(1);
    if (initial_state_.virial_ratio) {
      compute_forces(true);
      const ReductionTotals energies = sum_energies();
      upload_initial_state(std::sqrt(-*initial_state_.virial_ratio * energies.sums[kPotentialEnergy] /
                                     (2 * energies.sums[kKineticEnergy])));
    }
    if (body_count_ > kMaxBodiesWithTrails) initial_state_.bodies = {};
    if (!executor_.is_gpu() && !context.parameters.matches_preset({"tile", "block"}))
      context.notes.emplace_back("tile and block have no effect on the CPU");
  }

  [[nodiscard]] TimeGrid get_time_grid() const override { return time_grid_; }
  [[nodiscard]] std::pair<double, const char*> get_step_work() const override {
    return {1.0 * body_count_ * body_count_, "interactions"};
  }

  void finish_setup() override {
    if (!has_potential_) compute_forces(true);
  }

  StateRestorer save_state() override {
    return [this, bodies = executor_.clone_array(bodies_), velocities = executor_.clone_array(velocities_),
            accelerations = executor_.clone_array(accelerations_), has_potential = has_potential_, trails = trails_] {
      std::tie(bodies_, velocities_, accelerations_, has_potential_, trails_) =
          std::tie(bodies, velocities, accelerations, has_potential, trails);
    };
  }

  void advance(bool will_measure) override {
    kick_and_drift(time_grid_.dt);
    compute_forces(will_measure);
    kick_and_drift(0);
    if (body_count_ > kMaxBodiesWithTrails || !will_measure) return;
    if (trails_.size() >= kMaxTrailPointCount) trails_.erase(trails_.begin(), trails_.begin() + body_count_);
    std::ranges::copy(executor_.download(bodies_), std::back_inserter(trails_));
  }

  std::vector<Parameter> measure() override {
    const ReductionTotals totals = sum_energies();
    const double kinetic = totals.sums[kKineticEnergy];
    const double potential = totals.sums[kPotentialEnergy];
    return {{"energy", kinetic + potential},
            {"kinetic_energy", kinetic},
            {"potential_energy", potential},
            {"virial_ratio", potential < 0 ? -2 * kinetic / potential : 0}};
  }

  [[nodiscard]] bool is_measurement_slow() const override { return !has_potential_; }

  void finalize_result(SimulationResult& result) const override {
    const NumericTable& series = result.series;
    const std::vector<double> times = series.get_column("time");
    const std::vector<double> drift = compute_drifts(series.get_column("energy"));
    result.expected = initial_state_.expected;
    for (const std::string& name : std::span(series.names).subspan(1))
      result.measured[name] = series.get_column(name).back();
    result.measured["initial_potential_energy"] = series.get_column("potential_energy").front();
    result.measured["energy_drift"] = std::abs(drift.back());
    const double peak_drift = std::abs(std::ranges::max(drift, {}, [](double value) { return std::abs(value); }));
    result.measured["peak_energy_drift"] = peak_drift;
    if (peak_drift > kEnergyDriftWarningThreshold)
      result.notes.push_back(
          fmt::format("the energy has drifted by up to {:.0f}%; decrease dt or increase softening", 100 * peak_drift));
    if (initial_state_.is_periodic && result.is_finished() && context_.parameters.matches_preset({"dt", "softening"}))
      result.measured["return_error"] = compute_return_error();

    const Axis time_axis = make_time_axis(result, time_grid_.dt);
    std::vector<Series> energies = {make_line_series(times, series.get_column("kinetic_energy"), 1, "kinetic"),
                                    make_line_series(times, series.get_column("potential_energy"), 2, "potential"),
                                    make_line_series(times, series.get_column("energy"), 0, "total")};
    if (const auto match = result.expected.find("potential_energy"); match != result.expected.end())
      energies.push_back(make_theory_series(times, [&](double) { return match->second; }, "expected"));
    result.figure.rows = {
        {{make_panel("Energy", time_axis, "", std::move(energies))}},
        {{make_panel("Virial ratio", time_axis, "−2K / W",
                     {make_line_series(times, series.get_column("virial_ratio"), 0, ""),
                      make_theory_series(
                          times, [](double) { return 1.0; }, "")})}},
        {{make_panel("Drift of the total energy", time_axis, "relative", {make_line_series(times, drift, 0, "")})}}};
  }

  void add_visualization(const FieldSlice& /*slice*/, SimulationResult& result) override {
    const double half_width = initial_state_.view_half_width;
    Particles& particles = result.particles.emplace(
        Particles{{Axis{"x", -half_width, half_width}, {"y", -half_width, half_width}, {"z", -half_width, half_width}},
                  {},
                  {},
                  "speed"});
    if (body_count_ <= kMaxBodiesWithTrails) {
      particles.value_name = "time";
      particles.highlighted_count = body_count_;
      const std::vector<Record> bodies = trails_.empty() ? executor_.download(bodies_) : trails_;
      for (std::size_t k = 0; k < bodies.size(); ++k) {
        particles.positions.push_back({bodies[k].x, bodies[k].y, bodies[k].z});
        particles.values.push_back(result.time * static_cast<double>(k / body_count_ + 1) * body_count_ /
                                   static_cast<double>(bodies.size()));
      }
      return;
    }
    for (const Record& body : download_subsample<Real>(executor_, bodies_))
      particles.positions.push_back({body.x, body.y, body.z});
    for (const Record& velocity : download_subsample<Real>(executor_, velocities_))
      particles.values.push_back(length(to_vec3(velocity)));
  }

  NumericTable export_state() override {
    NumericTable state = make_state_table({"x", "y", "z", "vx", "vy", "vz", "mass"}, body_count_);
    const std::vector<Record> bodies = executor_.download(bodies_);
    const std::vector<Record> velocities = executor_.download(velocities_);
    for (u32 i = 0; i < body_count_; ++i) {
      const Record& v = velocities[i];
      state.values.insert(state.values.end(), {bodies[i].x, bodies[i].y, bodies[i].z, v.x, v.y, v.z, bodies[i].w});
    }
    return state;
  }

 private:
  static u32 get_checked_body_count(const SimulationContext& context) {
    const double body_count = context.parameters["bodies"];
    context.executor.require_memory(
        body_count * (4 * sizeof(Record) + (context.executor.is_gpu() ? 0 : kHostBytesPerBody)),
        fmt::format("{} bodies", body_count));
    return static_cast<u32>(body_count);
  }

  void upload_initial_state(double speed_factor) {
    const auto make_record = [](Vec3 v, double w) {
      return Record{static_cast<Real>(v.x), static_cast<Real>(v.y), static_cast<Real>(v.z), static_cast<Real>(w)};
    };
    std::vector<Record> bodies;
    std::vector<Record> velocities;
    bodies.reserve(body_count_);
    velocities.reserve(body_count_);
    for (const Body& body : initial_state_.bodies) {
      bodies.push_back(make_record(body.position, body.mass));
      velocities.push_back(make_record(body.velocity * speed_factor, 0));
    }
    bodies_ = executor_.make_array_from(bodies);
    velocities_ = executor_.make_array_from(velocities);
  }

  void kick_and_drift(double drift_dt) {
    executor_.for_each(body_count_,
                       KickAndDrift<Real>{bodies_.data(), velocities_.data(), accelerations_.data(),
                                          static_cast<Real>(time_grid_.dt / 2), static_cast<Real>(drift_dt)});
  }

  void compute_forces(bool with_potential) {
    force_evaluator_.compute_accelerations(bodies_.data(), accelerations_.data(),
                                           with_potential ? ExtraSum::kPotential : ExtraSum::kNone);
    has_potential_ = with_potential;
    if (context_.reference_executor != nullptr)
      verify_forces(executor_.download(bodies_), executor_.download(accelerations_), context_.parameters["softening"],
                    *context_.reference_executor, executor_.get_statistics());
  }

  // If the last step did not compute the potential, it is computed into a temporary array, so that a measurement
  // between samples leaves the run bitwise unchanged.
  ReductionTotals sum_energies() {
    const Array<Record> sums = has_potential_ ? accelerations_ : executor_.make_array<Record>(body_count_);
    if (!has_potential_) force_evaluator_.compute_accelerations(bodies_.data(), sums.data(), ExtraSum::kPotential);
    return executor_.reduce(body_count_, MeasureEnergy<Real>{bodies_.data(), velocities_.data(), sums.data()});
  }

  // Returns the deviation from the initial state: of the separation vector for two bodies, and the maximum over all x
  // and y coordinates for three.
  [[nodiscard]] double compute_return_error() const {
    const std::vector<Record> bodies = executor_.download(bodies_);
    const auto get_displacement = [&](u32 i) { return to_vec3(bodies[i]) - initial_state_.bodies[i].position; };
    if (body_count_ == 2) return length(get_displacement(0) - get_displacement(1));
    double max_error = 0;
    for (u32 i = 0; i < body_count_; ++i)
      max_error = std::max({max_error, std::abs(get_displacement(i).x), std::abs(get_displacement(i).y)});
    return max_error;
  }

  SimulationContext& context_;
  Executor& executor_;
  u32 body_count_;
  TimeGrid time_grid_;
  ForceEvaluator<Real> force_evaluator_;
  NBodyInitialState initial_state_;
  Array<Record> bodies_;
  Array<Record> velocities_;
  Array<Record> accelerations_;
  bool has_potential_ = false;
  std::vector<Record> trails_;
};

}  // namespace

const SystemFactory kNBodyFactory = {[](SimulationContext& context) -> std::unique_ptr<System> {
                                       if (context.parameters.get_text("precision") == "single")
                                         return std::make_unique<NBodySystem<float>>(context);
                                       return std::make_unique<NBodySystem<double>>(context);
                                     },
                                     [](const ParameterValues& parameters) {
                                       return 5e-10 * parameters["bodies"] * parameters["bodies"] *
                                              (parameters["steps"] + 1);
                                     }};

}  // namespace orthant::dynamics
