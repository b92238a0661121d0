#include "transforms/mode_samples.hpp"

#include <algorithm>
#include <cmath>

#include "core/sample_statistics.hpp"

namespace orthant {

std::vector<ModeSamples> sample_modes(const TransformSet& transforms, int count) {
  constexpr std::size_t kMaxCenterCoordinateCount = 1024;
  constexpr u32 kModeSampleStream = 41;
  const IntegrandAnalysis& analysis = transforms.get_analysis();
  const int dimension = analysis.get_dimension();
  HostFunction to_user(transforms.get_product_transform().integrand->coordinate_program);
  Random random(0, kModeSampleStream);
  std::vector<ModeSamples> samples;
  std::vector<double> noise(dimension);
  for (const Mode& mode : analysis.get_modes()) {
    if (samples.size() * dimension >= kMaxCenterCoordinateCount) break;
    Matrix points(count, dimension);
    for (int row = 0; row < count; ++row) {
      for (int i = 0; i < dimension; ++i) {
        noise[i] = compute_quantile(TailDistribution::kNormal, random.draw_uniform());
        double y = mode.component.center[i];
        for (int j = 0; j <= i; ++j) y += mode.component.cholesky_factor[i * dimension + j] * noise[j];
        points[row][i] =
            map_unconstrained_to_unit(analysis.get_domain().axes[i], analysis.get_transform_parameters()[i], y);
      }
    }
    samples.push_back({to_user(points), mode.log_mass - analysis.get_log2_unit() * kLn2});
  }
  return samples;
}

double find_median_offset(const Matrix& points, int variable, Expr origin, bool is_absolute) {
  const Matrix origins = HostFunction(compile(origin, static_cast<int>(points.get_column_count())))(points);
  std::vector<double> offsets;
  for (std::size_t row = 0; row < points.get_row_count(); ++row) {
    const double offset = points[row][variable] - origins[row][0];
    if (std::isnormal(offset)) offsets.push_back(is_absolute ? std::abs(offset) : offset);
  }
  if (offsets.empty()) return is_absolute ? 1 : 0;
  return find_median(std::move(offsets));
}

}  // namespace orthant
