#include "run/migration/legacy_results.hpp"

namespace orthant::legacy {
namespace {

Record make_diagnostic(const char* code, const std::string& text) {
  return {{"code", code}, {"arguments", Record::array({text})}};
}

Record read_integral_estimate(Reader& in) {
  Record estimate;
  in.read_optional_doubles(estimate, {"value", "error", "imag", "log_abs_value", "relative_error"});
  estimate["sign"] = in.read_int();
  in.read_optional_doubles(estimate, {"phase", "standard_error", "expected", "expected_imag"});
  return estimate;
}

Record read_result(Reader& in) {
  Record result = read_integral_estimate(in);
  const int status = in.read_int();
  const auto read_component = [status](Reader& item) {
    Record component = read_integral_estimate(item);
    component.update({{"label", item.read_string()}, {"status", status}});
    item.read_optional_doubles(component, {"ratio", "ratio_error"});
    return component;
  };
  const auto read_histogram = [](Reader& item) -> Record {
    return {{"expression", item.read_string()}, {"low", item.read_double()},   {"high", item.read_double()},
            {"values", item.read_array()},      {"errors", item.read_array()}, {"outside", item.read_double()},
            {"log_unit", item.read_double()}};
  };
  result.update({{"status", status},
                 {"is_complex", in.read_flag()},
                 {"components", in.read_list(read_component)},
                 {"covariance", in.read_list(read_vector)},
                 {"histograms", in.read_list(read_histogram)},
                 {"log_unit", in.read_double()}});
  in.read_optional_doubles(result, {"chi2_per_dof", "q"});
  result.update({{"tolerance", in.read_double()},
                 {"used_fallback_tolerance", in.read_flag()},
                 {"completeness", 0},
                 {"diagnostics", Record::array()}});
  for (const char* name : {"evaluations", "scout_evaluations", "regions"}) result[name] = in.read_long();
  for (const char* name : {"method", "reason", "backend", "device"}) result[name] = in.read_string();
  for (const char* code : {"finding", "warning"}) {
    for (const Record& diagnostic :
         in.read_list([code](Reader& item) { return make_diagnostic(code, item.read_string()); }))
      result["diagnostics"].push_back(diagnostic);
  }
  result["point"] = in.read_list(
      [](Reader& item) -> Record { return {{"name", item.read_string()}, {"value", item.read_double()}}; });
  result["expression"] = in.read_string();
  return result;
}

}  // namespace

void read_reliability_issue(Reader& in, Record& record) {
  if (const std::string text = in.read_string(); !text.empty())
    record["reliability_issue"] = make_diagnostic("warning", text);
}

Record read_component_estimate(Reader& in) {
  Record component = in.read_doubles({"value", "error", "abs_integral"});
  in.read_optional_doubles(component, {"standard_error"});
  return component;
}

Record read_estimate(Reader& in) {
  Record estimate = {{"components", in.read_list(read_component_estimate)}, {"correlation", in.read_array()}};
  in.read_optional_doubles(estimate, {"chi2_per_dof", "p_value"});
  estimate["is_warm_up"] = in.read_flag();
  read_reliability_issue(in, estimate);
  return estimate;
}

Record read_sweep(Reader& in) {
  const auto read_chain = [](Reader& item) -> Record {
    constexpr std::array kMethodIds = {"", "product", "adaptive", "lattice", "vegas"};
    const std::int64_t finished_count = item.read_long();
    const auto method_index = item.read<std::uint8_t>();
    validate_record(method_index < kMethodIds.size(), "method_id");
    return {{"finished_count", finished_count},
            {"warm_start",
             {{"method_id", kMethodIds.at(method_index)},
              {"candidate", {{"transform", item.read<std::uint8_t>()}, {"variant", item.read_int()}}},
              {"grid_edges", item.read_list(read_vector)}}}};
  };
  Record sweep = {{"version", 1}, {"chain_length", in.read_long()}, {"chains", in.read_list(read_chain)}};
  while (!in.is_at_end()) sweep["results"].push_back(read_result(in));
  return sweep;
}

}  // namespace orthant::legacy
