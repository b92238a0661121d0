#include "dynamics/guiding_centre/solver.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace orthant::dynamics {
namespace {

constexpr u64 kMaxNodeCount = u64{1} << 31;
constexpr double kBytesPerNode = 2 * sizeof(double) + 4 * sizeof(Complex);
constexpr std::size_t kTraceWeight = 16;

std::vector<std::size_t> get_checked_fft_shape(const Executor& executor, Grid grid) {
  const std::vector<std::size_t> shape = {grid.nz, grid.ny, grid.nx};
  const std::string description = fmt::format("a grid of {} x {} x {}", grid.nx, grid.ny, grid.nz);
  const double workspace_bytes = sizeof(Complex) * fft::Plan<double>::estimate_workspace_size(shape, 1, executor);
  executor.require_memory(kBytesPerNode * static_cast<double>(grid.get_node_count()) + workspace_bytes, description);
  if (grid.get_node_count() > kMaxNodeCount) throw InputError(description + " exceeds the limit of 2^31 nodes");
  return shape;
}

}  // namespace

Basis make_basis(Vec3 field, double parallel_speed) {
  const Vec3 b = field * (1 / length(field));
  const Vec3 auxiliary_axis = std::abs(b.y) < 0.9 ? Vec3{0, 1, 0} : Vec3{0, 0, 1};
  const Vec3 first = cross(auxiliary_axis, b) * (1 / length(cross(auxiliary_axis, b)));
  return {first, cross(b, first), b * parallel_speed};
}

FlowSolver::FlowSolver(Executor& executor, Grid grid, Basis basis, double h)
    : executor_(executor),
      grid_(grid),
      basis_(basis),
      h_(h),
      plan_(executor, get_checked_fft_shape(executor, grid)),
      density_(executor.make_array<double>(grid.get_node_count())),
      new_density_(executor.make_array<double>(grid.get_node_count())),
      spectrum_(executor.make_array<Complex>(grid.get_node_count())),
      singular_flag_(executor.make_array_from(std::vector<u32>{0})) {
  for (Array<Complex>& drift : drifts_) drift = executor.make_array<Complex>(grid.get_node_count());
}

FourierModes FlowSolver::get_modes() const {
  return {grid_, {kTwoPi / grid_.extent.x, kTwoPi / grid_.extent.y, kTwoPi / grid_.extent.z}};
}

AdvectionArguments FlowSolver::make_transport(double h) const {
  return {grid_, grid_.get_nodes_per_length(), basis_, h, density_.data(), new_density_.data(), singular_flag_.data()};
}

void FlowSolver::compute_spectrum(const Array<double>& density) {
  executor_.for_each(grid_.get_node_count(), MakeComplex{density.data(), spectrum_.data()});
  plan_.run(spectrum_.data(), spectrum_.data(), false);
}

void FlowSolver::solve_poisson(bool for_drift, const Array<Complex>& out) {
  executor_.for_each(grid_.get_node_count(),
                     SolvePoisson{get_modes(), basis_, for_drift, spectrum_.data(), out.data()});
  plan_.run(out.data(), out.data(), true);
}

void FlowSolver::initialize(const std::vector<double>& density) {
  step_count_ = 0;
  executor_.upload(density_.data(), density.data(), density.size());
  compute_spectrum(density_);
  solve_poisson(true, drifts_[0]);
}

template <int kDimension>
void FlowSolver::advect_density() {
  const auto& [current, previous, oldest] = drifts_;
  if (step_count_ >= 2)
    return executor_.for_each(
        grid_.get_node_count(),
        TraceCharacteristics<kDimension>{make_transport(h_), current.data(), previous.data(), oldest.data()},
        kTraceWeight);
  // Until three drifts are available, `oldest` holds the drift of the predicted half step.
  executor_.for_each(grid_.get_node_count(), TraceByMidpoint<kDimension>{make_transport(h_ / 2), current.data()},
                     kTraceWeight);
  compute_spectrum(new_density_);
  solve_poisson(true, oldest);
  executor_.for_each(grid_.get_node_count(), TraceByMidpoint<kDimension>{make_transport(h_), oldest.data()},
                     kTraceWeight);
}

bool FlowSolver::advance() {
  grid_.nz == 1 ? advect_density<2>() : advect_density<3>();
  if (executor_.download(singular_flag_).front() != 0) return false;
  ++step_count_;
  std::swap(density_, new_density_);
  std::ranges::rotate(drifts_, drifts_.end() - 1);
  compute_spectrum(density_);
  solve_poisson(true, drifts_[0]);
  return true;
}

// A step reads the density and the two newest drifts without overwriting them, so they need no copies.
std::function<void()> FlowSolver::save_state() {
  return [this, state = std::tuple(step_count_, density_, new_density_, executor_.clone_array(spectrum_),
                                   std::array{drifts_[0], drifts_[1], executor_.clone_array(drifts_[2])})] {
    std::tie(step_count_, density_, new_density_, spectrum_, drifts_) = state;
  };
}

void FlowSolver::copy_from(FlowSolver& other) {
  step_count_ = other.step_count_;
  executor_.upload(density_.data(), other.executor_.download(other.density_).data(), density_.size());
  for (std::size_t k = 0; k < drifts_.size() && k <= step_count_; ++k)
    executor_.upload(drifts_[k].data(), other.executor_.download(other.drifts_[k]).data(), density_.size());
}

ReductionTotals FlowSolver::measure() {
  return executor_.reduce(grid_.get_node_count(),
                          MeasureFlow{get_modes(), basis_, density_.data(), spectrum_.data(), drifts_[0].data()}, 2);
}

std::vector<Complex> FlowSolver::compute_potential() {
  const Array<Complex> field = executor_.make_array<Complex>(grid_.get_node_count());
  solve_poisson(false, field);
  return executor_.download(field);
}

}  // namespace orthant::dynamics
