#include "methods/rotation/line_integrator.hpp"

#include <cmath>
#include <numeric>

#include "methods/cubature/rules.hpp"
#include "methods/elimination/log_arithmetic.hpp"

namespace orthant {
namespace {

constexpr int kMaxRootIterationCount = 40;
constexpr double kRootTolerance = 1e-11;

// A sign change of a function, which regula falsi narrows with the modification of Anderson and Björck.
struct RootBracket {
  double old_point = 0;
  double old_value = 0;
  double new_point = 0;
  double new_value = 0;

  [[nodiscard]] double propose_point() const {
    const double fraction = new_value / (new_value - old_value);
    return new_value == 0 ? new_point
                          : std::lerp(new_point, old_point, fraction >= 0 && fraction <= 1 ? fraction : 0.5);
  }
  void add_value(double point, double value) {
    if ((value < 0) != (new_value < 0)) {
      std::tie(old_point, old_value) = std::pair(new_point, new_value);
    } else {
      const double factor = 1 - value / new_value;
      old_value *= factor > 0 ? factor : 0.5;
    }
    std::tie(new_point, new_value) = std::pair(point, value);
  }
};

double get_scan_point(const LineIntegrator::Resolution& resolution, std::size_t index) {
  return resolution.half_length * (2.0 * static_cast<double>(index) / resolution.scan_count - 1);
}

}  // namespace

LineIntegrator::LineIntegrator(const Program& integrands, const Program& loci, std::vector<double> direction,
                               WorkMeter& meter)
    : integrands_(integrands),
      loci_(loci),
      integrand_tape_(integrands),
      locus_tape_(loci),
      direction_(std::move(direction)),
      meter_(meter) {}

void LineIntegrator::run_tape(Tape& tape, const Program& program, const std::vector<double>& origins, const Row& t) {
  meter_.add_work(kSimdBlockSize * (program.get_cost() + 2.0 * program.input_count + 40), kSimdBlockSize);
  for (int axis = 0; axis < program.input_count; ++axis) {
    double* const row = tape.get_input(axis);
    const double* const origin = &origins[static_cast<std::size_t>(axis) * kSimdBlockSize];
    const double slope = direction_[axis];
#pragma omp simd
    for (int line = 0; line < kSimdBlockSize; ++line) row[line] = origin[line] + slope * t[line];
  }
  tape.run(kSimdBlockSize);
}

void LineIntegrator::accumulate_values(const std::vector<double>& origins, const Row& t, const Row& weights,
                                       std::vector<double>& sums) {
  run_tape(integrand_tape_, integrands_, origins, t);
  sums.resize(integrands_.outputs.size() * kSimdBlockSize);
  for (std::size_t k = 0; k < sums.size(); ++k) {
    const double value = integrand_tape_.get_output(static_cast<int>(k / kSimdBlockSize))[k % kSimdBlockSize];
    if (!is_finite(value)) throw UnusableStructure("the formula divided by its weights is not finite at a sample");
    sums[k] += weights[k % kSimdBlockSize] * value;
  }
}

std::vector<double> LineIntegrator::evaluate_origins(const std::vector<double>& origins) {
  Row weights;
  weights.fill(1);
  std::vector<double> values;
  accumulate_values(origins, {}, weights, values);
  return values;
}

void LineIntegrator::add_zeros(const std::vector<double>& origins, int locus, const std::vector<Row>& scan_values,
                               const Resolution& resolution, std::vector<std::vector<double>>& cuts) {
  std::array<std::size_t, kSimdBlockSize> scan_indices{};
  while (true) {
    // Each round narrows the next sign change of every line that has one.
    std::map<int, RootBracket> brackets;
    for (int line = 0; line < kSimdBlockSize; ++line) {
      std::size_t& k = scan_indices[line];
      while (k + 1 < scan_values.size() && (scan_values[k][line] < 0) == (scan_values[k + 1][line] < 0)) ++k;
      if (++k < scan_values.size())
        brackets[line] = {get_scan_point(resolution, k - 1), scan_values[k - 1][line], get_scan_point(resolution, k),
                          scan_values[k][line]};
    }
    if (brackets.empty()) return;
    Row t{};
    for (int iteration = 0; iteration < kMaxRootIterationCount; ++iteration) {
      double max_change = iteration == 0 ? 1 : 0;
      for (const auto& [line, bracket] : brackets) {
        t[line] = bracket.propose_point();
        max_change = std::max(max_change, std::abs(t[line] - bracket.new_point));
      }
      if (max_change < kRootTolerance) break;
      run_tape(locus_tape_, loci_, origins, t);
      for (auto& [line, bracket] : brackets) bracket.add_value(t[line], locus_tape_.get_output(locus)[line]);
    }
    for (const auto& entry : brackets) {
      std::vector<double>& line_cuts = cuts[entry.first];
      line_cuts.insert(std::ranges::upper_bound(line_cuts, t[entry.first]), t[entry.first]);
    }
  }
}

std::vector<double> LineIntegrator::integrate_lines(const std::vector<double>& origins, const Resolution& resolution) {
  std::vector<std::vector<Row>> scan_values(loci_.outputs.size());
  Row t;
  for (int k = 0; k <= resolution.scan_count; ++k) {
    t.fill(get_scan_point(resolution, k));
    run_tape(locus_tape_, loci_, origins, t);
    for (int locus = 0; std::vector<Row> & rows : scan_values)
      std::copy_n(locus_tape_.get_output(locus++), kSimdBlockSize, rows.emplace_back().begin());
  }
  std::vector<std::vector<double>> cuts(kSimdBlockSize, {-resolution.half_length, resolution.half_length});
  for (int locus = 0; locus < std::ssize(scan_values); ++locus)
    add_zeros(origins, locus, scan_values[locus], resolution, cuts);
  std::size_t cut_count = 0;
  for (const std::vector<double>& line_cuts : cuts) cut_count = std::max(cut_count, line_cuts.size());
  for (std::vector<double>& line_cuts : cuts) line_cuts.resize(cut_count, resolution.half_length);

  const LineRule& rule = get_gauss_legendre_rule(resolution.node_count);
  std::vector<double> sums(integrands_.outputs.size() * kSimdBlockSize);
  for (std::size_t piece = 1; piece < cut_count; ++piece) {
    // An integrand is analytic within a piece, so it is 0 throughout if it is 0 at the central node, which comes first.
    std::vector<double> piece_sums;
    for (std::size_t visit = 0; visit < rule.nodes.size(); ++visit) {
      const std::size_t k = (visit + rule.nodes.size() / 2) % rule.nodes.size();
      Row weights;
      for (int line = 0; line < kSimdBlockSize; ++line) {
        t[line] = std::lerp(cuts[line][piece - 1], cuts[line][piece], (1 + rule.nodes[k]) / 2);
        weights[line] = -t[line] * t[line] / 2;
      }
      apply_elementwise(Op::exp, weights);
      for (int line = 0; line < kSimdBlockSize; ++line)
        weights[line] *= rule.weights[k] * (cuts[line][piece] - cuts[line][piece - 1]) / std::sqrt(2 * M_PI);
      accumulate_values(origins, t, weights, piece_sums);
      if (std::ranges::all_of(piece_sums, [](double sum) { return sum == 0; })) break;
    }
    std::ranges::transform(sums, piece_sums, sums.begin(), std::plus());
  }
  return sums;
}

}  // namespace orthant
