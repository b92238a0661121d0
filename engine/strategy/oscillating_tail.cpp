#include "strategy/oscillating_tail.hpp"

#include <algorithm>
#include <cmath>

#include "core/archive.hpp"
#include "strategy/decomposition.hpp"

namespace orthant {
namespace {

constexpr double kWindowSharpness =
    6;  // erfc(6) is below rounding error, so the window is 1 at its centre and 0 at twice its length.
constexpr double kAnalysisWindowLength = 1e12;
constexpr double kWindowToleranceFraction = 1.0 / 8;

// Subproblem k is the integral under a window of length 2^k times that of the first.
class OscillatingTail final : public Decomposition {
 public:
  OscillatingTail(const IntegrandAnalysis& analysis, u64 seed) : model_(analysis.get_model()) {
    const DomainAxis& axis = analysis.get_domain().axes.front();
    if (axis.is_unbounded_below() != axis.is_unbounded_above())
      center_ = (axis.is_unbounded_above() ? axis.breakpoints.front() : axis.breakpoints.back()).get_value();
    // The first window must contain every break point and mode, so that only the tail lies outside it.
    const auto extend_window = [this](double x) {
      first_window_length_ =
          is_finite(x) ? std::max(first_window_length_, 16 * std::abs(x - center_)) : first_window_length_;
    };
    for (const Expr breakpoint : axis.breakpoints) extend_window(breakpoint.get_value());
    for (const double split_point : axis.fixed_split_points) extend_window(split_point);
    const TransformSet transforms(make_windowed_model(kAnalysisWindowLength), seed);
    for (const UnitCubeMode& mode : transforms.get_analysis().get_unit_cube_modes()) {
      ExtendedInterpreter locate(transforms.get_product_transform().integrand->coordinate_program);
      const double x = to_double(locate(mode.center.data()));
      const double offset_point = std::min(mode.center[0] + mode.width[0], 1 - kEpsilon);
      if (std::abs(to_double(locate(&offset_point)) - x) < 0.2 * std::abs(x - center_) &&
          std::abs(x) < 0.01 * kAnalysisWindowLength)
        extend_window(x);
    }
  }

  [[nodiscard]] std::string get_description() const override {
    return "integration under smooth cut-offs of increasing length";
  }
  [[nodiscard]] Model make_subproblem(std::size_t index) const override {
    return make_windowed_model(std::ldexp(first_window_length_, static_cast<int>(index)));
  }
  [[nodiscard]] double allocate_tolerance(std::size_t /*index*/) const override { return kWindowToleranceFraction; }
  void serialize(Archive& archive) override {
    archive("first_window_length", first_window_length_);
    validate_record(first_window_length_ > 0, "first_window_length");
  }

  // The oscillating part of the error vanishes rapidly. The remainder decays as a power of the window length, so it is
  // summed as a geometric series.
  [[nodiscard]] Combination combine(const SubproblemEstimates& estimates) const override {
    if (estimates.size() < 3) return {};
    Estimate result{estimates.back()};
    bool is_changing = false;
    for (std::size_t k = 0; k < result.components.size(); ++k) {
      const double last_difference = std::abs(estimates.end()[-1][k].value - estimates.end()[-2][k].value);
      const double previous_difference = std::abs(estimates.end()[-2][k].value - estimates.end()[-3][k].value);
      double& error = result.components[k].error;
      const double ratio = last_difference > 2 * error ? std::min(last_difference / previous_difference, 0.99) : 0;
      is_changing = is_changing || std::max(last_difference, previous_difference) > 2 * error;
      error += std::max(last_difference, previous_difference) * std::max(1.0, 2 * ratio / (1 - ratio));
    }
    return {std::move(result), is_changing};
  }

 private:
  [[nodiscard]] Model make_windowed_model(double length) const {
    Model model = model_;
    Graph& graph = *model.graph;
    const Expr center = graph.make_parameter(center_);
    const Expr half_length = graph.make_parameter(length);
    for (Expr& integrand : model.integrands)
      integrand =
          integrand *
          (0.5 * call(Op::erfc, kWindowSharpness * (call(Op::abs, graph.make_input(0) - center) / half_length - 1)));
    for (Expr* limit : {model.lower_limits.data(), model.upper_limits.data()}) {
      if (!is_finite(limit->get_value())) *limit = center + std::copysign(2, limit->get_value()) * half_length;
    }
    return model;
  }

  Model model_;
  double center_ = 0;
  double first_window_length_ = 8;
};

// The windowed integrals cancel almost completely, so only cubature can resolve them.
std::optional<Suitability> assess(const IntegratorContext& context) {
  if (!context.transforms.get_analysis().get_boundary_asymptotics().has_oscillating_tail ||
      (context.settings.method != "auto" && context.settings.method != "cubature"))
    return std::nullopt;
  return Suitability{.rank = 0, .reason = "the tail converges only by cancellation", .is_exclusive = true};
}

std::unique_ptr<Integrator> create_integrator(const IntegratorContext& context, const CandidateSpec& /*spec*/,
                                              std::size_t /*index*/) {
  return make_decomposition_integrator(
      context, std::make_unique<OscillatingTail>(context.transforms.get_analysis(), context.settings.seed));
}

}  // namespace

const MethodDescriptor kOscillatingTailMethod = {
    "oscillating_tail", "cubature", ErrorModel::kDeterministic, assess, nullptr, create_integrator};

}  // namespace orthant
