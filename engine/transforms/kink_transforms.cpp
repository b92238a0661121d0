// The members of TransformSet that offer alternatives to splitting the domain at kinks and jumps.
#include <algorithm>

#include "analysis/domain_verification.hpp"
#include "analysis/joint_mode_search.hpp"
#include "expression/predicates.hpp"
#include "primitives/point_sets.hpp"
#include "transforms/preintegration.hpp"
#include "transforms/transform_set.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxKinkLocusCount = 16;
constexpr double kMinSideFraction = 1.0 / 64;  // Of the samples, on each side of a locus.
constexpr double kMaxPeakRatio = 30;
constexpr int kPeakSampleCount = 1024;
constexpr u32 kKinkStream = 14;

std::vector<Expr> list_loci(std::span<const Expr> roots, IntervalBounds& bounds) {
  std::vector<Expr> loci;
  for (const NonSmoothLocus& locus : find_non_smooth_loci(roots, bounds)) {
    if (locus.g && !locus.is_singular()) loci.push_back(locus.g);
  }
  return loci;
}

bool has_samples_on_both_sides(std::span<const Expr> loci, const Matrix& points) {
  if (loci.empty()) return true;
  const Matrix values = HostFunction(compile(loci, static_cast<int>(points.get_column_count())))(points);
  for (std::size_t k = 0; k < loci.size(); ++k) {
    double fraction = 0;
    for (std::size_t row = 0; row < values.get_row_count(); ++row)
      fraction += values[row][k] > 0 ? 1 / static_cast<double>(values.get_row_count()) : 0;
    if (std::min(fraction, 1 - fraction) < kMinSideFraction) return false;
  }
  return true;
}

// Returns whether samples of `split`, which reach every cell, find values of `integrands` far beyond those that the
// pilot of `as_written` has seen.
bool hides_peak_in_thin_cell(std::span<const Expr> integrands, const TransformedIntegrand& split,
                             const TransformedIntegrand& as_written, Random& random) {
  const int dimension = split.integrand->get_dimension();
  const Matrix points = draw_uniform_points(random, kPeakSampleCount, dimension);
  HostFunction evaluate(compile(integrands, dimension));
  const Matrix split_values = evaluate(HostFunction(split.integrand->coordinate_program)(points));
  const Matrix values = evaluate(HostFunction(as_written.integrand->coordinate_program)(as_written.pilot.points));
  const auto find_peak = [](const Matrix& samples, std::size_t column) {
    double peak = 0;
    for (std::size_t row = 0; row < samples.get_row_count(); ++row)
      peak = std::fmax(peak, std::abs(samples[row][column]));
    return peak;
  };
  for (std::size_t k = 0; k < integrands.size(); ++k) {
    if (find_peak(split_values, k) > kMaxPeakRatio * find_peak(values, k)) return true;
  }
  return false;
}

}  // namespace

bool TransformSet::has_only_kinks_and_jumps() const {
  const Domain& domain = analysis_.get_domain();
  const Model& model = analysis_.get_model();
  const auto is_unchanged = [](Expr variable) { return variable.get_op() == Op::input; };
  return analysis_.is_enabled() && analysis_.get_dimension() > 2 &&
         std::ranges::none_of(model.lower_limits, is_infinite_constant) &&
         std::ranges::none_of(model.upper_limits, is_infinite_constant) &&
         std::ranges::all_of(domain.user_variables, is_unchanged) &&
         std::ranges::count(domain.singular_loci, NonSmoothLocus::Kind::kPole, &NonSmoothLocus::kind) == 0 &&
         domain.feature_arguments.empty() && !domain.has_unresolved_feature && !uses_adaptive_precision() &&
         !enclosure_check_.has_hidden_features() && !product_transform_.integrand->needs_extended_range;
}

TransformSet::KinkTransforms TransformSet::make_kink_transforms() const {
  if (!has_only_kinks_and_jumps()) return {};
  const Model& model = analysis_.get_model();
  Domain domain = make_unanalyzed_domain(model);
  for (std::size_t k = 0; k < domain.integrands.size(); ++k)
    domain.integrands[k] = scale_to_unit(domain.integrands[k], analysis_.get_log2_unit(k));
  VariableTransform transform = make_unit_cube_transform(domain, TransformParameters(domain.axes.size()));
  IntervalBounds bounds(std::vector<Interval>(domain.axes.size(), {0, 1}));
  std::vector<Expr> loci;
  bool has_jump = false;
  for (const NonSmoothLocus& locus : find_non_smooth_loci(transform.weighted_integrands, bounds)) {
    if (!locus.g) return {};
    if (locus.kind != NonSmoothLocus::Kind::kKink && locus.kind != NonSmoothLocus::Kind::kJump) continue;
    if (std::ranges::find(loci, locus.g) == loci.end()) loci.push_back(locus.g);
    has_jump = has_jump || locus.kind == NonSmoothLocus::Kind::kJump;
  }
  if (loci.empty() || loci.size() > kMaxKinkLocusCount) return {};

  Random random(1, kKinkStream);
  TransformedIntegrand as_written = make_transformed_integrand(transform, {}, kPilotSampleCount, {}, random);
  as_written.kind = TransformKind::kAsWritten;
  const bool is_rewritten = as_written.weighted_integrands != product_transform_.weighted_integrands;
  if (is_rewritten && hides_peak_in_thin_cell(domain.integrands, product_transform_, as_written, random)) return {};
  const bool are_sides_wide = has_samples_on_both_sides(loci, as_written.pilot.points);
  as_written.has_only_wide_kinks = are_sides_wide && !has_jump;
  KinkTransforms transforms{as_written, std::nullopt};
  if (const std::optional<Preintegration> preintegration = preintegrate(as_written, loci)) {
    transform.weighted_integrands = preintegration->weighted_integrands;
    transforms.preintegrated = make_transformed_integrand(transform, {}, kPilotSampleCount, {}, random);
    transforms.preintegrated->kind = TransformKind::kPreintegrated;
    transforms.preintegrated->has_only_wide_kinks =
        are_sides_wide && (!has_jump || preintegration->covers_all_loci) &&
        has_samples_on_both_sides(list_loci(preintegration->piece_ends, bounds), as_written.pilot.points);
  }
  return transforms;
}

const TransformSet::KinkTransforms& TransformSet::get_kink_transforms() {
  try {
    if (!kink_transforms_) kink_transforms_ = make_kink_transforms();
  } catch (const UndefinedSample&) {  // The formula has no value where one of its conditions fails.
    kink_transforms_.emplace();
  }
  return *kink_transforms_;
}

}  // namespace orthant
