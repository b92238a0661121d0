#include "problem/table_lookup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <utility>

#include "expression/interval.hpp"
#include "kernels/table.h"
#include "problem/table_features.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxScannedValues = 256;
constexpr std::size_t kMaxBoundedCells = 16;  // Larger boxes are bounded by the tabulated values, which is cheaper.
constexpr double kInterpolationErrorUlps = 16;

Interval compute_value_range(std::span<const double> values) {
  const auto [low, high] = std::ranges::minmax(values);
  return {low, high};
}

class Lookup : public OpaqueFunction {
 public:
  explicit Lookup(std::string name) : name_(std::move(name)) {}

  [[nodiscard]] std::string get_name() const override { return name_; }
  [[nodiscard]] std::span<const double> data() const override { return data_; }
  [[nodiscard]] std::string get_device_preamble() const override { return "#include \"kernels/table.h\"\n"; }

 protected:
  static std::string make_device_function(const std::string& name, std::string_view value) {
    return fmt::format("ORTHANT_KERNEL double {}(const double* data, const double* in) {{ return {}; }}\n", name,
                       value);
  }

  std::string name_;
  std::vector<double> data_;
};

class RowLookup final : public Lookup {
 public:
  RowLookup(std::string name, const std::vector<double>& column)
      : Lookup(std::move(name)), range_(compute_value_range(column)) {
    data_ = {static_cast<double>(column.size())};
    data_.insert(data_.end(), column.begin(), column.end());
  }

  [[nodiscard]] double get_cost() const override { return 4; }
  [[nodiscard]] CallKind get_call_kind() const override { return CallKind::kLoadRow; }
  [[nodiscard]] Interval compute_bounds(std::span<const Interval> arguments) const override {
    const Interval& row = arguments[0];
    if (row.is_point()) return make_point_interval(to_extended(load_row(data_.data(), row.low)));
    return {range_.low, range_.high, true};
  }
  [[nodiscard]] std::shared_ptr<const OpaqueFunction> make_derivative(std::size_t /*argument*/) const override {
    return std::make_shared<RowLookup>(name_, std::vector<double>(data_.size() - 1));
  }
  [[nodiscard]] Smoothness get_smoothness(std::span<const Interval> /*arguments*/) const override {
    return Smoothness::kSmooth;
  }
  [[nodiscard]] Interval get_domain(std::size_t /*argument*/) const override { return {1, data_[0]}; }
  [[nodiscard]] std::string describe_domain() const override {
    return fmt::format("{} has rows 1 to {}", name_, data_[0]);
  }
  [[nodiscard]] std::string generate_device_source(const std::string& name) const override {
    return make_device_function(name, "load_row(data, in[0])");
  }
  [[nodiscard]] Evaluator make_evaluator() const override {
    return [this](std::span<const double* const> in, std::span<double> out) {
      for (std::size_t i = 0; i < out.size(); ++i) out[i] = load_row(data_.data(), in[0][i]);
    };
  }

 private:
  Interval range_;
};

// Computes the spline's slopes at the knots `x` by solving a tridiagonal system (de Boor, 1978). Consecutive elements
// of `values` and of `slopes` are `stride` apart.
void compute_spline_slopes(const std::vector<double>& x, const double* values, double* slopes, std::size_t stride) {
  const std::size_t n = x.size();
  const auto h = [&](std::size_t k) { return x[k + 1] - x[k]; };
  const auto secant_slope = [&](std::size_t k) { return (values[(k + 1) * stride] - values[k * stride]) / h(k); };
  if (n < 4) {  // A line or a parabola.
    const double second_difference = n == 2 ? 0 : (secant_slope(1) - secant_slope(0)) / (x[2] - x[0]);
    for (std::size_t k = 0; k < n; ++k)
      slopes[k * stride] = secant_slope(0) + second_difference * (2 * x[k] - x[0] - x[1]);
    return;
  }
  const auto make_end_equation = [&](std::size_t outer, std::size_t inner) {
    const double width_sum = h(outer) + h(inner);
    return std::array{
        h(inner), width_sum,
        ((h(outer) + 2 * width_sum) * h(inner) * secant_slope(outer) + h(outer) * h(outer) * secant_slope(inner)) /
            width_sum};
  };
  std::vector<double> superdiagonal(n);
  const auto [first_diagonal, first_superdiagonal, first_rhs] = make_end_equation(0, 1);
  superdiagonal[0] = first_superdiagonal / first_diagonal;
  slopes[0] = first_rhs / first_diagonal;
  for (std::size_t k = 1; k < n; ++k) {
    const auto [diagonal, subdiagonal, rhs] =
        k + 1 == n
            ? make_end_equation(n - 2, n - 3)
            : std::array{2 * (h(k - 1) + h(k)), h(k), 3 * (h(k) * secant_slope(k - 1) + h(k - 1) * secant_slope(k))};
    const double pivot = diagonal - subdiagonal * superdiagonal[k - 1];
    superdiagonal[k] = h(k - 1) / pivot;
    slopes[k * stride] = (rhs - subdiagonal * slopes[(k - 1) * stride]) / pivot;
  }
  for (std::size_t k = n - 1; k-- > 0;) slopes[k * stride] -= superdiagonal[k] * slopes[(k + 1) * stride];
}

class Interpolation final : public Lookup, public std::enable_shared_from_this<Interpolation> {
 public:
  Interpolation(const InterpolationData& table_data, bool is_cubic)
      : Lookup(table_data.name),
        is_cubic_(is_cubic),
        is_logarithmic_(table_data.is_logarithmic),
        range_(compute_value_range(table_data.values)) {
    const std::size_t size = table_data.values.size();
    for (const std::vector<double>& axis : table_data.knots) data_.push_back(static_cast<double>(axis.size()));
    for (const std::vector<double>& axis : table_data.knots) data_.insert(data_.end(), axis.begin(), axis.end());
    const std::size_t start = data_.size();
    data_.insert(data_.end(), table_data.values.begin(), table_data.values.end());
    data_.resize(start + (is_cubic ? size << table_data.knots.size() : size));
    values_ = std::span(data_).subspan(start, size);
    for (std::size_t offset = table_data.knots.size(); const std::vector<double>& axis : table_data.knots)
      knots_.push_back(std::span(data_).subspan(std::exchange(offset, offset + axis.size()), axis.size()));
    if (!is_cubic) return;
    double* layers = data_.data() + start;
    const std::size_t column_count = table_data.knots.back().size();
    for (std::size_t row = 0; row < size; row += column_count)
      compute_spline_slopes(table_data.knots.back(), layers + row, layers + size + row, 1);
    for (std::size_t k = 0; table_data.knots.size() == 2 && k < 2 * column_count; ++k) {
      double* column = layers + k / column_count * size + k % column_count;
      compute_spline_slopes(table_data.knots[0], column, column + 2 * size, column_count);
    }
    // A cubic segment exceeds the range of its endpoint values by at most a quarter of its width times its steepest
    // slope.
    for (std::size_t layer = 1; layer < std::size_t{1} << knots_.size(); ++layer) {
      const Interval slopes = compute_value_range({layers + layer * size, size});
      overshoot_ += std::max(-slopes.low, slopes.high) * (layer % 2 == 1 ? get_max_spacing(knots_.back()) / 4 : 1) *
                    (layer > 1 ? get_max_spacing(knots_[0]) / 4 : 1);
    }
  }

  [[nodiscard]] double get_cost() const override { return static_cast<double>(knots_.size()) * (is_cubic_ ? 60 : 40); }
  [[nodiscard]] CallKind get_call_kind() const override {
    return knots_.size() == 1 ? (is_cubic_ ? CallKind::kCubic : CallKind::kLinear)
                              : (is_cubic_ ? CallKind::kBicubic : CallKind::kBilinear);
  }
  [[nodiscard]] Interval get_domain(std::size_t argument) const override {
    return {knots_[argument].front(), knots_[argument].back()};
  }

  [[nodiscard]] std::string describe_domain() const override {
    std::vector<std::string> ranges;
    const auto to_user_units = [this](double x) { return is_logarithmic_ ? std::exp(x) : x; };
    for (const std::span<const double> axis : knots_)
      ranges.push_back(fmt::format("{:.12g} to {:.12g}", to_user_units(axis.front()), to_user_units(axis.back())));
    return fmt::format("the table of {} covers only {}", name_, fmt::join(ranges, ", by "));
  }

  [[nodiscard]] Evaluator make_evaluator() const override {
    return [this](std::span<const double* const> in, std::span<double> out) {
      const double* data = data_.data();
      for (std::size_t i = 0; i < out.size(); ++i) {
        out[i] = in.size() == 1 ? (is_cubic_ ? interpolate<true>(data, in[0][i]) : interpolate<false>(data, in[0][i]))
                                : (is_cubic_ ? interpolate<true>(data, in[0][i], in[1][i])
                                             : interpolate<false>(data, in[0][i], in[1][i]));
      }
    };
  }

  [[nodiscard]] std::string generate_device_source(const std::string& name) const override {
    return make_device_function(
        name, fmt::format("interpolate<{}>(data, in[0]{})", is_cubic_, knots_.size() == 2 ? ", in[1]" : ""));
  }

  [[nodiscard]] Interval compute_bounds(std::span<const Interval> arguments) const override {
    return bound_derivative(arguments, {});
  }

  [[nodiscard]] Interval bound_derivative(std::span<const Interval> arguments, DerivativeOrders orders) const {
    std::array<Interval, 2> box{};
    std::array<std::pair<std::size_t, std::size_t>, 2> covering_knots = {{{0, 2}, {0, 2}}};
    bool may_be_undefined = false;
    for (std::size_t k = 0; k < knots_.size(); ++k) {
      const Interval domain = get_domain(k);
      const double tolerance = get_knot_tolerance(domain.low, domain.high);
      if (arguments[k].high < domain.low - tolerance || arguments[k].low > domain.high + tolerance)
        return kUndefinedInterval;
      may_be_undefined =
          may_be_undefined || arguments[k].low < domain.low - tolerance || arguments[k].high > domain.high + tolerance;
      box[k] = arguments[k];
      covering_knots[k] = find_covering_knots(k, box[k]);
    }
    const auto [first_row, row_count] = covering_knots[0];
    const auto [first_column, column_count] = covering_knots[1];
    Interval result = kUndefinedInterval;
    if ((row_count - 1) * (column_count - 1) <= kMaxBoundedCells) {
      for (std::size_t row = first_row; row + 1 < first_row + row_count; ++row) {
        for (std::size_t column = first_column; column + 1 < first_column + column_count; ++column)
          result = make_hull(result, is_cubic_ ? bound_cell<true>({row, column}, box, orders)
                                               : bound_cell<false>({row, column}, box, orders));
      }
    } else if (orders.x + orders.y == 0) {
      const bool is_scanned = knots_.size() == 1 && row_count <= kMaxScannedValues;
      result =
          bound_operation(Op::add, is_scanned ? compute_value_range(values_.subspan(first_row, row_count)) : range_,
                          {-overshoot_, overshoot_});
    }
    return {result.low, result.high, may_be_undefined};
  }

  [[nodiscard]] std::shared_ptr<const OpaqueFunction> make_derivative(std::size_t argument) const override;

  [[nodiscard]] Smoothness get_smoothness(std::span<const Interval> arguments) const override {
    for (std::size_t k = 0; k < knots_.size(); ++k) {
      if (find_covering_knots(k, arguments[k]).second > kMaxListedKnots + 2) return Smoothness::kKinked;
    }
    return Smoothness::kSmooth;
  }

  [[nodiscard]] std::vector<double> find_knots(std::size_t argument, Interval range) const override {
    const auto [first, count] = find_covering_knots(argument, range);
    const std::span<const double> x = knots_[argument].subspan(first, count);
    if (count <= kMaxListedKnots + 2) return {x.begin() + 1, x.end() - 1};
    return get_features(argument, first, count).knots;
  }

  [[nodiscard]] std::vector<NarrowExtremum> find_narrow_extrema(std::size_t argument) const override {
    return get_features(argument, 0, knots_[argument].size()).narrow_extrema;
  }

 private:
  // The result is cached, since computing it takes several passes over the table and every run of a sweep requests it.
  [[nodiscard]] TableFeatures get_features(std::size_t argument, std::size_t first, std::size_t count) const {
    const std::scoped_lock lock(mutex_);
    TableFeatures& cached = feature_cache_[{argument, first, count}];
    if (cached.knots.empty())
      cached =
          find_significant_knots(knots_[argument].subspan(first, count),
                                 std::span<const double>(compute_marginal_profile(argument)).subspan(first, count));
    return cached;
  }

  // Returns the weights that give Bernstein coefficient `index` of a derivative, on the part of `range` that is in one
  // knot interval. A cubic lies between its four coefficients, and a line between the first and the last.
  template <bool kCubic>
  [[nodiscard]] KnotInterval make_bernstein_weights(std::size_t argument, std::size_t first, const Interval& range,
                                                    int order, int index) const {
    const double* knots = knots_[argument].data();
    const double low = std::clamp(range.low, knots[first], knots[first + 1]);
    const double high = std::clamp(range.high, knots[first], knots[first + 1]);
    KnotInterval weights = make_knot_interval<kCubic>(knots, first, index < 2 ? low : high, order);
    const KnotInterval slope = make_knot_interval<kCubic>(knots, first, index < 2 ? low : high, order + 1);
    const double step = index == 1 ? (high - low) / 3 : (index == 2 ? (low - high) / 3 : 0);
    for (const int side : {0, 1}) {
      weights.value_weights[side] += step * slope.value_weights[side];
      weights.slope_weights[side] += step * slope.slope_weights[side];
    }
    return weights;
  }

  template <bool kCubic>
  [[nodiscard]] Interval bound_cell(std::array<std::size_t, 2> cell, const std::array<Interval, 2>& box,
                                    DerivativeOrders orders) const {
    constexpr int kIndexStep = kCubic ? 1 : 3;
    Interval result = kUndefinedInterval;
    for (int i = 0; i < 4; i += kIndexStep) {
      const KnotInterval x = make_bernstein_weights<kCubic>(0, cell[0], box[0], orders.x, i);
      for (int j = 0; j < (knots_.size() == 1 ? 1 : 4); j += kIndexStep) {
        const double value =
            knots_.size() == 1 ? interpolate_in_cell<kCubic>(data_.data(), x)
                               : interpolate_in_cell<kCubic>(
                                     data_.data(), x, make_bernstein_weights<kCubic>(1, cell[1], box[1], orders.y, j));
        result = make_hull(result, {value, value});
      }
    }
    // Linear interpolation of values of one sign has only relative errors.
    const bool can_cancel = kCubic || range_.straddles_zero();
    const double scale = orders.x + orders.y > 0 ? std::max(-result.low, result.high)
                                                 : (can_cancel ? std::max(-range_.low, range_.high) : 0);
    return {result.low - kInterpolationErrorUlps * kEpsilon * (std::abs(result.low) + scale),
            result.high + kInterpolationErrorUlps * kEpsilon * (std::abs(result.high) + scale)};
  }

  static double get_max_spacing(std::span<const double> axis) {
    double width = 0;
    for (std::size_t k = 1; k < axis.size(); ++k) width = std::max(width, axis[k] - axis[k - 1]);
    return width;
  }

  // Returns the first index and the count, at least two, of the knots of `argument` that cover `range`.
  [[nodiscard]] std::pair<std::size_t, std::size_t> find_covering_knots(std::size_t argument, Interval range) const {
    const std::span<const double> axis = knots_[argument];
    const std::size_t first = std::upper_bound(axis.begin() + 1, axis.end() - 1, range.low) - axis.begin() - 1;
    return {first, std::lower_bound(axis.begin() + static_cast<std::ptrdiff_t>(first) + 1, axis.end() - 1, range.high) -
                       axis.begin() + 1 - first};
  }

  // Returns, for each knot of `argument`, the sum of the values over the other argument.
  [[nodiscard]] std::vector<double> compute_marginal_profile(std::size_t argument) const {
    std::vector<double> sums(knots_[argument].size());
    const std::size_t column_count = knots_.back().size();
    for (std::size_t k = 0; k < values_.size(); ++k)
      sums[argument + 1 == knots_.size() ? k % column_count : k / column_count] += values_[k];
    return sums;
  }

  bool is_cubic_;
  bool is_logarithmic_;
  Interval range_;
  double overshoot_ = 0;
  std::vector<std::span<const double>> knots_;
  std::span<const double> values_;
  mutable std::mutex mutex_;
  mutable std::map<std::array<std::size_t, 3>, TableFeatures> feature_cache_;
};

// A partial derivative of an interpolant.
class InterpolationDerivative final : public Lookup {
 public:
  InterpolationDerivative(std::shared_ptr<const Interpolation> interpolant, DerivativeOrders orders)
      : Lookup(interpolant->get_name() + "'"), interpolant_(std::move(interpolant)), orders_(orders) {
    const CallKind kind = interpolant_->get_call_kind();
    data_ = {kind == CallKind::kLinear || kind == CallKind::kCubic ? 1.0 : 2.0,
             kind == CallKind::kCubic || kind == CallKind::kBicubic ? 1.0 : 0.0, static_cast<double>(orders.x),
             static_cast<double>(orders.y)};
    data_.insert(data_.end(), interpolant_->data().begin(), interpolant_->data().end());
  }

  [[nodiscard]] double get_cost() const override { return interpolant_->get_cost(); }
  [[nodiscard]] CallKind get_call_kind() const override { return CallKind::kTableDerivative; }
  [[nodiscard]] Interval get_domain(std::size_t argument) const override { return interpolant_->get_domain(argument); }
  [[nodiscard]] std::string describe_domain() const override { return interpolant_->describe_domain(); }
  [[nodiscard]] Interval compute_bounds(std::span<const Interval> arguments) const override {
    return interpolant_->bound_derivative(arguments, orders_);
  }
  [[nodiscard]] Smoothness get_smoothness(std::span<const Interval> /*arguments*/) const override {
    return Smoothness::kDiscontinuous;
  }
  [[nodiscard]] std::shared_ptr<const OpaqueFunction> make_derivative(std::size_t argument) const override {
    return std::make_shared<InterpolationDerivative>(
        interpolant_, DerivativeOrders{orders_.x + (argument == 0), orders_.y + (argument == 1)});
  }
  [[nodiscard]] std::string generate_device_source(const std::string& name) const override {
    return make_device_function(name,
                                fmt::format("interpolate_derivative(data, in[0], in[{}])", data_[0] == 1 ? 0 : 1));
  }
  [[nodiscard]] Evaluator make_evaluator() const override {
    return [this](std::span<const double* const> in, std::span<double> out) {
      for (std::size_t i = 0; i < out.size(); ++i)
        out[i] = interpolate_derivative(data_.data(), in.front()[i], in.back()[i]);
    };
  }

 private:
  std::shared_ptr<const Interpolation> interpolant_;
  DerivativeOrders orders_;
};

std::shared_ptr<const OpaqueFunction> Interpolation::make_derivative(std::size_t argument) const {
  return std::make_shared<InterpolationDerivative>(shared_from_this(), DerivativeOrders{argument == 0, argument == 1});
}

}  // namespace

std::shared_ptr<const OpaqueFunction> make_row_lookup(std::string name, const std::vector<double>& column) {
  return std::make_shared<RowLookup>(std::move(name), column);
}

std::shared_ptr<const OpaqueFunction> make_interpolation(const InterpolationData& table_data, bool is_cubic) {
  return std::make_shared<Interpolation>(table_data, is_cubic);
}

}  // namespace orthant
