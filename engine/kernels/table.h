// Table lookup and interpolation. Arguments outside the table give NaN: there is no extrapolation.
#pragma once

#include "kernels/portable.h"

namespace orthant {

// `data` holds the row count followed by the column values. `row` is 1-based.
ORTHANT_KERNEL double load_row(const double* data, double row) {
  return row >= 1 && row <= data[0] && row == ::floor(row) ? data[static_cast<u32>(row)] : not_a_number();
}

// The interval between two knots that contains a point, with the weights of the values and slopes at its endpoints.
struct KnotInterval {
  u32 first_knot;
  double value_weights[2];
  double slope_weights[2];
};

// An integration limit at the first or last knot may be rounded to this far beyond it.
ORTHANT_KERNEL double get_knot_tolerance(double first, double last) {
  return 8 * kEpsilon * (::fabs(first) + ::fabs(last));
}

// Returns the weights of the derivative of the given `order` at `x`, in the interval that starts at knot `first`.
template <bool kCubic>
ORTHANT_KERNEL KnotInterval make_knot_interval(const double* knots, u32 first, double x, int order) {
  const double width = knots[first + 1] - knots[first];
  const double t = (x - knots[first]) / width;
  const double s = 1 - t;
  if (order > (kCubic ? 3 : 1)) return {first, {0, 0}, {0, 0}};
  if (!kCubic) return {first, {order == 0 ? s : -1 / width, order == 0 ? t : 1 / width}, {0, 0}};
  if (order == 0) return {first, {s * s * (1 + 2 * t), t * t * (1 + 2 * s)}, {width * t * s * s, -width * t * t * s}};
  if (order == 1) return {first, {-6 * s * t / width, 6 * s * t / width}, {s * (s - 2 * t), t * (t - 2 * s)}};
  const double value_weight = (order == 2 ? 6 * (s - t) : -12 / width) / (width * width);
  return {first,
          {-value_weight, value_weight},
          {(order == 2 ? 6 * t - 4 : 6 / width) / width, (order == 2 ? 6 * t - 2 : 6 / width) / width}};
}

template <bool kCubic>
ORTHANT_KERNEL KnotInterval find_knot_interval(const double* knots, u32 knot_count, double x, int order) {
  const double span = knots[knot_count - 1] - knots[0];
  const double tolerance = get_knot_tolerance(knots[0], knots[knot_count - 1]);
  if (!(x >= knots[0] - tolerance && x <= knots[knot_count - 1] + tolerance)) return {0, {not_a_number(), 0}, {0, 0}};
  x = ::fmin(::fmax(x, knots[0]), knots[knot_count - 1]);
  // Evenly spaced knots need no search.
  u32 first = static_cast<u32>(::fmin((x - knots[0]) / span * (knot_count - 1), knot_count - 2.0));
  if (x < knots[first] || x > knots[first + 1]) {
    first = 0;
    for (u32 length = knot_count - 1; length > 1; length -= length / 2)
      first += knots[first + length / 2] <= x ? length / 2 : 0;
  }
  return make_knot_interval<kCubic>(knots, first, x, order);
}

template <bool kCubic>
ORTHANT_KERNEL double interpolate_in_interval(const KnotInterval& interval, const double* values,
                                              const double* slopes) {
  const double sum = interval.value_weights[0] * values[interval.first_knot] +
                     interval.value_weights[1] * values[interval.first_knot + 1];
  return kCubic ? sum + interval.slope_weights[0] * slopes[interval.first_knot] +
                      interval.slope_weights[1] * slopes[interval.first_knot + 1]
                : sum;
}

// `data` holds the knot count, the knots, the values and, if kCubic, the slopes.
template <bool kCubic>
ORTHANT_KERNEL double interpolate_in_cell(const double* data, const KnotInterval& interval) {
  const auto knot_count = static_cast<u32>(data[0]);
  const double* values = data + 1 + knot_count;
  return interpolate_in_interval<kCubic>(interval, values, values + knot_count);
}

// `data` holds the knot counts in x and y, the x knots, the y knots, and the values with y varying fastest. If kCubic,
// the derivatives d/dy, d/dx and d2/dxdy follow.
template <bool kCubic>
ORTHANT_KERNEL double interpolate_in_cell(const double* data, const KnotInterval& x_interval,
                                          const KnotInterval& y_interval) {
  const auto row_count = static_cast<u32>(data[0]);
  const auto column_count = static_cast<u32>(data[1]);
  const u64 layer_size = u64{row_count} * column_count;
  double sum = 0;
  for (u32 endpoint = 0; endpoint < 2; ++endpoint) {
    const double* row = data + 2 + row_count + column_count + u64{x_interval.first_knot + endpoint} * column_count;
    sum += x_interval.value_weights[endpoint] * interpolate_in_interval<kCubic>(y_interval, row, row + layer_size);
    if (kCubic)
      sum += x_interval.slope_weights[endpoint] *
             interpolate_in_interval<kCubic>(y_interval, row + 2 * layer_size, row + 3 * layer_size);
  }
  return sum;
}

// The orders of a partial derivative of an interpolant.
struct DerivativeOrders {
  int x = 0;
  int y = 0;
};

template <bool kCubic>
ORTHANT_KERNEL double interpolate(const double* data, double x, DerivativeOrders orders = {}) {
  return interpolate_in_cell<kCubic>(data,
                                     find_knot_interval<kCubic>(data + 1, static_cast<u32>(data[0]), x, orders.x));
}

template <bool kCubic>
ORTHANT_KERNEL double interpolate(const double* data, double x, double y, DerivativeOrders orders = {}) {
  const auto row_count = static_cast<u32>(data[0]);
  return interpolate_in_cell<kCubic>(
      data, find_knot_interval<kCubic>(data + 2, row_count, x, orders.x),
      find_knot_interval<kCubic>(data + 2 + row_count, static_cast<u32>(data[1]), y, orders.y));
}

constexpr int kDerivativeHeaderSize = 4;

// `data` holds the argument count, 1 if the interpolant is cubic, the orders in x and y, and the interpolant's data.
ORTHANT_NOINLINE double interpolate_derivative(const double* data, double x, double y) {
  const DerivativeOrders orders{static_cast<int>(data[2]), static_cast<int>(data[3])};
  const double* table = data + kDerivativeHeaderSize;
  if (data[0] == 1) return data[1] == 1 ? interpolate<true>(table, x, orders) : interpolate<false>(table, x, orders);
  return data[1] == 1 ? interpolate<true>(table, x, y, orders) : interpolate<false>(table, x, y, orders);
}

}  // namespace orthant
