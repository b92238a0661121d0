#include "run/result_record.hpp"

namespace orthant {

void serialize(Archive& archive, IntegralEstimate& estimate) {
  archive("value", estimate.value)("error", estimate.error)("imag", estimate.imag);
  archive("log_abs_value", estimate.log_abs_value)("relative_error", estimate.relative_error)("sign", estimate.sign);
  archive("phase", estimate.phase)("standard_error", estimate.standard_error)("expected", estimate.expected);
  archive("expected_imag", estimate.expected_imag);
}

void serialize(Archive& archive, EarlierEstimate& estimate) {
  archive("components", estimate.components)("evaluations", estimate.evaluations);
}

void serialize(Archive& archive, Component& component) {
  serialize(archive, static_cast<IntegralEstimate&>(component));
  archive("label", component.label)("ratio", component.ratio)("ratio_error", component.ratio_error);
  archive("status", component.status);
  validate_record(component.status >= Status::kRunning && component.status <= Status::kUndefined, "status");
}

void serialize(Archive& archive, Parameter& parameter) { archive("name", parameter.name)("value", parameter.value); }

void serialize(Archive& archive, Histogram& histogram) {
  archive("expression", histogram.expression)("low", histogram.low)("high", histogram.high);
  archive("values", histogram.values)("errors", histogram.errors)("outside", histogram.outside);
  archive("log_unit", histogram.log_unit);
  validate_record(histogram.values.size() == histogram.errors.size(), "errors");
}

void serialize(Archive& archive, Iteration& iteration) {
  archive("method", iteration.method)("evaluations", iteration.evaluations)("seconds", iteration.seconds);
  archive("value", iteration.value)("error", iteration.error)("warm_up", iteration.warm_up);
  archive("chi2_per_dof", iteration.chi2_per_dof)("q", iteration.q)("method_evaluations", iteration.method_evaluations);
  archive("kernel_seconds", iteration.kernel_seconds);
}

void serialize(Archive& archive, Result& result) {
  serialize(archive, static_cast<IntegralEstimate&>(result));
  archive("status", result.status)("is_complex", result.is_complex)("components", result.components);
  archive("covariance", result.covariance)("histograms", result.histograms)("log_unit", result.log_unit);
  archive("chi2_per_dof", result.chi2_per_dof)("q", result.q)("tolerance", result.tolerance);
  archive("used_fallback_tolerance", result.used_fallback_tolerance)("completeness", result.completeness)(
      "evaluations", result.evaluations);
  archive("scout_evaluations", result.scout_evaluations)("regions", result.regions)("method", result.method);
  archive("reason", result.reason)("backend", result.backend)("device", result.device);
  archive("diagnostics", result.diagnostics)("point", result.point)("expression", result.expression);
  result.relative_tolerance = archive.has_field("relative_tolerance", true)
                                  ? archive.exchange("relative_tolerance", result.relative_tolerance)
                                  : 0;
  if (archive.has_field("precision", true)) archive("precision", result.precision);
  validate_record(result.status >= Status::kRunning && result.status <= Status::kUndefined &&
                      result.completeness >= Completeness::kNone && result.completeness <= Completeness::kEnclosure,
                  "status");
}

}  // namespace orthant
