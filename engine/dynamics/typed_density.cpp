#include "dynamics/typed_density.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "orthant/integrate.hpp"
#include "orthant/report.hpp"
#include "problem/model.hpp"

namespace orthant::dynamics {
namespace {

constexpr std::uint64_t kMaxExpectedValueEvaluations = 20'000'000;
// An interrupted batch still assembles its events, so the size bounds the delay of a stop.
constexpr std::size_t kMaxEventsPerBatch = 1'000'000;

Result integrate_or_throw(const Problem& problem) {
  Result result = integrate(problem);
  check_cancellation();
  return result;
}

}  // namespace

std::optional<double> compute_expected_value(Problem problem, const SimulationContext& context, Accuracy accuracy,
                                             double scale) {
  problem.settings = {.method = problem.settings.method,
                      .backend = "cpu",
                      .rel = accuracy.target_tolerance,
                      .abs = accuracy.target_tolerance * scale,
                      .max_evals = kMaxExpectedValueEvaluations,
                      .threads = context.executor.get_thread_count()};
  const Result result = integrate_or_throw(problem);
  const bool is_accurate = result.status < Status::kUnreliable && result.value && result.error &&
                           *result.error <= accuracy.acceptance_tolerance * std::max(std::abs(*result.value), scale);
  return is_accurate ? result.value : std::nullopt;
}

UserDensity::UserDensity(const SimulationContext& context, std::string setting_name, std::vector<std::string> ranges)
    : context_(context),
      setting_name_(std::move(setting_name)),
      problem_{.integrand = context.parameters.get_text(setting_name_),
               .over = std::move(ranges),
               .parameters = context.parameters.get_numbers()} {
  Model model;
  try {
    model = build_model(problem_);
  } catch (const InputError& error) {
    reject_setting(setting_name_, fmt::format("position {}: {}", error.get_source_range().offset + 1,
                                              format_formula_error(error, get_variable_names(), problem_.parameters)));
  }
  if (model.is_list || model.is_complex)
    reject_setting(setting_name_, "it must evaluate to one real number at each point");
  program_ = compile(model.integrands.front(), model.get_dimension());
}

std::vector<std::string> UserDensity::get_variable_names() const {
  std::vector<std::string> names(problem_.over.size());
  std::ranges::transform(problem_.over, names.begin(), get_declared_name);
  return names;
}

Problem UserDensity::make_integral(std::string integrand) const {
  const std::vector<std::string> names = get_variable_names();
  Problem problem = problem_;
  problem.let = {fmt::format("density_at({}) = {}", fmt::join(names, ", "), problem_.integrand),
                 fmt::format("density_ = density_at({})", fmt::join(names, ", "))};
  problem.integrand = std::move(integrand);
  return problem;
}

std::vector<Vec3> UserDensity::sample_points(std::size_t count, u64 seed) const {
  std::vector<Vec3> points;
  points.reserve(count);
  for (u64 batch_index = 0; points.size() < count; ++batch_index) {
    Problem problem = problem_;
    problem.settings = {.backend = context_.executor.get_backend_name(),
                        .rel = 1e-2,
                        .seed = seed + (batch_index << 40),
                        .threads = context_.executor.get_thread_count(),
                        .events = std::min(count - points.size(), kMaxEventsPerBatch)};
    const Result result = integrate_or_throw(problem);
    if (!result.events || result.events->weights.size() < problem.settings.events) {
      const std::string reason = result.value == 0.0 ? "It is 0 everywhere." : format_status_message(result);
      reject_setting(setting_name_,
                     fmt::format("no particles can be drawn from it. {} {}", reason, fmt::join(result.warnings, " ")));
    }
    const Events& events = *result.events;
    for (std::size_t k = 0; k < events.weights.size(); ++k) {
      const Vec3 point = {events.coordinates[3 * k], events.coordinates[3 * k + 1], events.coordinates[3 * k + 2]};
      if (events.weights[k] < 0)
        reject_setting(setting_name_,
                       fmt::format("it is negative at ({:.4g}, {:.4g}, {:.4g})", point.x, point.y, point.z));
      points.push_back(point);
    }
  }
  return points;
}

}  // namespace orthant::dynamics
