#include "transforms/transform_set.hpp"

#include <fmt/format.h>

#include "analysis/joint_mode_search.hpp"
#include "analysis/rare_regions.hpp"
#include "core/archive.hpp"
#include "core/sample_statistics.hpp"
#include "kernels/region.h"
#include "transforms/mode_findings.hpp"
#include "transforms/rounding_estimate.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxListedCount = 6;
constexpr double kFaceProbesPerPilotSample = 0.75;
// The pilot sample of an integrand with long loops is reduced to this cost, about 0.1 s, but not below the count.
constexpr double kMaxPilotCost = 4e8;
constexpr double kMinPilotSampleCount = 16;
// Of the integral of |f|. It does not depend on the tolerance, which may change when a run resumes.
constexpr double kNegligibleMassFraction = 1e-14;
// The running bound assumes that every operation errs by its maximum, and all in the same direction.
constexpr double kTypicalRoundingFraction = 0.25;
// Higher precision costs hundreds of times more per sample. In many dimensions it pays only for severe cancellation.
constexpr int kMaxAdaptivePrecisionDimension = 3;
constexpr double kMinSignificantRoundingError = 2e-14;
constexpr double kMinSevereRoundingError = 1e-7;
constexpr double kMaxSampleTolerance = 1e-9;

int choose_pilot_sample_count(const Domain& domain) {
  double cost = 1;
  for (const Expr node : find_reachable(domain.integrands)) {
    if (node.get_op() == Op::invoke && !node.is_uniform()) cost += node.get_function()->get_cost();
  }
  return static_cast<int>(std::clamp<double>(kMaxPilotCost / cost, kMinPilotSampleCount, kPilotSampleCount));
}

}  // namespace

TransformSet::TransformSet(const Model& model, u64 seed, double relative_tolerance, bool uses_analysis)
    : random_(seed, 0),
      analysis_(model, random_, uses_analysis),
      relative_truncation_error_(analysis_.get_boundary_asymptotics().relative_truncation_error) {
  if (analysis_.get_domain().is_empty) return;
  arithmetic_.use_extended = analysis_.get_boundary_asymptotics().needs_extended;
  // A problem that is resolved without integration is still sampled, because the status `undefined` takes precedence.
  const VariableTransform transform = make_scaled_transform();
  const int pilot_sample_count = choose_pilot_sample_count(analysis_.get_domain());
  if (!analysis_.get_boundary_asymptotics().divergence)
    product_transform_ =
        make_transformed_integrand(transform, arithmetic_, pilot_sample_count, make_probe_points(), random_);
  if (!analysis_.is_resolved_without_integration()) choose_precision(transform, relative_tolerance);
  for (const DomainAxis& axis : analysis_.get_domain().axes) {
    if (!axis.is_bounded() || !axis.breakpoints.front().is_uniform() || !axis.breakpoints.back().is_uniform()) continue;
    // Rounding the limits of a very short range changes its length by a significant fraction.
    const double relative_error = kEpsilon * std::abs(axis.breakpoints.back().get_value() /
                                                      (axis.breakpoints.back() - axis.breakpoints.front()).get_value());
    if (relative_error > 1e-13) relative_truncation_error_ += relative_error;
  }
  const double mixture_error = analysis_.get_boundary_asymptotics().mixture_truncation_error;
  allows_mixture_ = mixture_error <= relative_tolerance / 4;
  if (allows_mixture_) relative_truncation_error_ += mixture_error;
  if (!analysis_.is_resolved_without_integration()) run_enclosure_check(transform);
  evaluation_count_ = analysis_.get_evaluation_count() + pilot_sample_count + enclosure_check_.evaluation_count;
}

void TransformSet::run_enclosure_check(const VariableTransform& transform) {
  // Enclosures of a continued formula are too wide to use. A narrow analytic feature is huge on a contour, so the
  // choice of the contour has excluded it.
  if (!analysis_.is_enabled() || !analysis_.get_model().envelopes.empty()) return;
  // Unlike the mean, the median is not dominated by a pilot sample that lies next to a singularity.
  double mass = find_median(product_transform_.pilot.values);
  if (!analysis_.get_modes().empty())
    mass = std::max(mass, std::exp(analysis_.get_modes().front().log_mass - analysis_.get_log2_unit() * kLn2));
  enclosure_check_ = check_enclosures(analysis_, scaled_domain_, transform, kNegligibleMassFraction * mass);
  rare_region_peak_ = enclosure_check_.is_complete || analysis_.get_dimension() == 1
                          ? 0
                          : measure_rare_region_peak(scaled_domain_, transform, product_transform_.pilot.points);
}

Completeness TransformSet::get_completeness() const {
  if (enclosure_check_.is_complete || analysis_.is_proven_zero()) return Completeness::kEnclosure;
  return !analysis_.is_enabled() || analysis_.is_resolved_without_integration() || analysis_.is_mode_search_incomplete()
             ? Completeness::kNone
             : Completeness::kStatistical;
}

std::optional<Diagnostic> TransformSet::get_reliability_issue() const {
  if (enclosure_check_.unresolved_point.empty()) return std::nullopt;
  return Diagnostic{DiagnosticCode::kUnresolvedFeature, {format_unit_cube_point(enclosure_check_.unresolved_point)}};
}

std::string TransformSet::format_unit_cube_point(const std::vector<double>& u) const {
  ExtendedInterpreter locate(product_transform_.integrand->coordinate_program);
  locate(u.data());
  std::vector<std::string> coordinates;
  for (std::size_t i = 0; i < u.size(); ++i)
    coordinates.push_back(
        fmt::format("{} = {:.6g}", analysis_.get_model().variable_names[i], to_double(locate.get_output(i))));
  return fmt::to_string(fmt::join(coordinates, ", "));
}

// Rebuilds scaled_domain_ and has_exponential_, and returns the per-axis transform.
VariableTransform TransformSet::make_scaled_transform() {
  scaled_domain_ = analysis_.get_domain();
  for (std::size_t k = 0; k < analysis_.get_output_count(); ++k)
    scaled_domain_.integrands[k] = scale_to_unit(analysis_.get_domain().integrands[k], analysis_.get_log2_unit(k));
  has_exponential_ = std::ranges::any_of(find_reachable(analysis_.get_domain().integrands),
                                         [](Expr node) { return node.get_op() == Op::exp && !node.is_uniform(); });
  return make_unit_cube_transform(scaled_domain_, analysis_.get_transform_parameters());
}

Matrix TransformSet::make_probe_points() {
  Matrix points;
  for (const UnitCubeMode& cube_mode : analysis_.get_unit_cube_modes()) {
    // Probe the centre, and the tails where they still contribute to the integral.
    for (const double z_score : {0.1, -3.0, 3.0, -7.0, 7.0}) {
      const std::span<double> point = points.append(cube_mode.center);
      for (int i = 0; i < analysis_.get_dimension(); ++i)
        point[i] =
            std::clamp(point[i] + z_score * cube_mode.width[i] / std::sqrt(analysis_.get_dimension()), 1e-9, 1 - 1e-9);
    }
    if (points.get_row_count() > 5 * kMaxListedCount) break;
  }
  // A table lookup goes out of range first at the faces and corners, which random samples rarely reach.
  const auto has_table = [](Expr node) {
    return node.get_op() == Op::invoke && !node.is_uniform() &&
           (node.get_function()->get_body() != nullptr || !node.get_function()->describe_domain().empty());
  };
  if (std::ranges::none_of(find_reachable(analysis_.get_domain().integrands), has_table)) return points;
  const double face_probe_count = kFaceProbesPerPilotSample * choose_pilot_sample_count(analysis_.get_domain());
  for (int k = 0; k < face_probe_count; ++k) {
    for (double& u : points.append(std::vector<double>(analysis_.get_dimension())))
      u = k % 4 == 3 && random_.draw_uniform() < 0.5 ? random_.draw_uniform()
                                                     : 0.5 + (k < 2 ? 2 * k - 1 : random_.draw_sign()) * (0.5 - 1e-9);
  }
  return points;
}

void TransformSet::choose_precision(const VariableTransform& transform, double relative_tolerance) {
  relative_truncation_error_ += estimate_relative_inner_error(analysis_, product_transform_);
  // Exact offsets remove the cancellation at singular faces, but the running bound overestimates it at their corners.
  if (analysis_.get_dimension() > 1 &&
      std::ranges::any_of(analysis_.get_transform_parameters(), &AxisTransformParameters::needs_exact_offset))
    return;
  const double rounding_error =
      kTypicalRoundingFraction * estimate_relative_rounding_error(analysis_, product_transform_);
  const double min_significant_error = analysis_.get_dimension() <= kMaxAdaptivePrecisionDimension
                                           ? kMinSignificantRoundingError
                                           : kMinSevereRoundingError;
  if (rounding_error <= std::max(relative_tolerance / 8, min_significant_error)) {
    relative_truncation_error_ += std::max(rounding_error - kRoundingFactor, 0.0);
    can_raise_precision_ = rounding_error > min_significant_error;
    return;
  }
  arithmetic_.relative_tolerance = std::clamp(relative_tolerance / 100, 4 * kEpsilon, kMaxSampleTolerance);
  const PilotSample pilot = make_transformed_integrand(transform, arithmetic_, kPilotSampleCount, {}, random_).pilot;
  arithmetic_.absolute_tolerance = arithmetic_.relative_tolerance * find_median(pilot.values);
  product_transform_ = compile_transformed_integrand(transform, arithmetic_);
  product_transform_.pilot = pilot;
  relative_truncation_error_ +=
      arithmetic_.relative_tolerance +
      estimate_relative_coefficient_error(analysis_, product_transform_, arithmetic_.absolute_tolerance);
}

const TransformedIntegrand* TransformSet::get_transformed_integrand(TransformKind kind) {
  const auto to_pointer = [](const std::optional<TransformedIntegrand>& value) { return value ? &*value : nullptr; };
  switch (kind) {
    case TransformKind::kProduct: return &product_transform_;
    case TransformKind::kMixture: return get_mixture_transform();
    case TransformKind::kInflatedMixture: return get_inflated_mixture_transform();
    case TransformKind::kAsWritten: return to_pointer(get_kink_transforms().as_written);
    case TransformKind::kPreintegrated: return to_pointer(get_kink_transforms().preintegrated);
    default: return nullptr;
  }
}

Matrix TransformSet::list_representative_points() const {
  if (!product_transform_.integrand) return {};
  Matrix points = product_transform_.pilot.points;
  for (const UnitCubeMode& mode : analysis_.get_unit_cube_modes()) points.append(mode.center);
  return HostFunction(product_transform_.integrand->coordinate_program)(points);
}

void TransformSet::serialize(Archive& archive) {
  archive.serialize_version(1);
  archive("random", random_)("analysis", analysis_)("mixture", mixture_)("evaluation_count", evaluation_count_);
  archive("relative_truncation_error", relative_truncation_error_);
  arithmetic_.use_extended = analysis_.get_boundary_asymptotics().needs_extended;
  if (archive.has_field("sample_tolerances", true)) {
    archive.get_field("sample_tolerances")("relative", arithmetic_.relative_tolerance)("absolute",
                                                                                       arithmetic_.absolute_tolerance);
  } else if (uses_adaptive_precision()) {
    throw ObsoleteRecord("the stored samples were evaluated in doubles");
  }
  const std::size_t d = analysis_.get_dimension();
  for (const MixtureComponent& component : mixture_.components)
    validate_record(component.center.size() == d && component.cholesky_factor.size() == d * d &&
                        mixture_.tail_distributions.size() == d,
                    "mixture");
  const Model& model = analysis_.get_model();
  // This also rebuilds scaled_domain_ and has_exponential_ for the stored analysis.
  const std::optional<VariableTransform> product =
      archive.is_reading() ? std::optional(make_scaled_transform()) : std::nullopt;
  serialize_transformed_integrand(archive.get_field("product"), product_transform_, model, arithmetic_,
                                  [&] { return *product; });
  if (product) run_enclosure_check(*product);
  const bool covers_hidden_features = archive.has_field("has_hidden_features", true) &&
                                      archive.exchange("has_hidden_features", enclosure_check_.has_hidden_features());
  if (enclosure_check_.has_hidden_features() && !covers_hidden_features)
    throw ObsoleteRecord("the stored estimate may have missed a narrow feature");
  const auto serialize_mixture = [&](std::string_view name, TransformKind kind,
                                     std::optional<TransformedIntegrand>& transformed, const auto& make_transform) {
    if (!archive.has_field(name, transformed.has_value())) return;
    validate_record(!mixture_.components.empty(), "mixture");
    serialize_transformed_integrand(archive.get_field(name), transformed ? *transformed : transformed.emplace(), model,
                                    arithmetic_, make_transform);
    transformed->kind = kind;
  };
  serialize_mixture("fitted", TransformKind::kMixture, mixture_transform_, [this] {
    return make_mixture_transform(scaled_domain_, analysis_.get_transform_parameters(), mixture_).transform;
  });
  serialize_mixture("inflated", TransformKind::kInflatedMixture, inflated_mixture_transform_,
                    [this] { return make_inflated_transform(); });
  if (!archive.has_field("kink_transforms", kink_transforms_.has_value())) return;
  if (archive.is_reading()) kink_transforms_.emplace();
  const Archive records = archive.get_field("kink_transforms");
  for (const auto& [name, kind, transformed] :
       {std::tuple{"as_written", TransformKind::kAsWritten, &kink_transforms_->as_written},
        {"preintegrated", TransformKind::kPreintegrated, &kink_transforms_->preintegrated}}) {
    if (!records.has_field(name, transformed->has_value())) continue;
    TransformedIntegrand& value = *transformed ? **transformed : transformed->emplace();
    serialize_transformed_integrand(records.get_field(name), value, model, {}, [&] { return *product; });
    records.get_field(name)("has_only_wide_kinks", value.has_only_wide_kinks);
    value.kind = kind;
  }
}

void TransformSet::serialize_pointer(Archive& archive, const TransformedIntegrand*& transformed) {
  transformed = get_transformed_integrand(
      archive.exchange("transform", transformed == nullptr ? TransformKind::kNone : transformed->kind));
}

Diagnostics TransformSet::list_findings() const {
  Diagnostics findings = analysis_.list_findings();
  if (!product_transform_.integrand) return findings;
  if (product_transform_.integrand->needs_extended_range) findings.push_back({DiagnosticCode::kExtendedRange});
  if (uses_adaptive_precision()) findings.push_back({DiagnosticCode::kAdaptivePrecision});
  if (enclosure_check_.has_hidden_features())
    findings.push_back({DiagnosticCode::kHiddenFeature, {format_unit_cube_point(enclosure_check_.feature_point)}});
  const bool has_ridge_finding = std::ranges::count(findings, DiagnosticCode::kRidge, &Diagnostic::code) > 0;
  std::ranges::move(list_mode_findings(analysis_, product_transform_.integrand->coordinate_program, has_ridge_finding),
                    std::back_inserter(findings));
  return findings;
}

}  // namespace orthant
