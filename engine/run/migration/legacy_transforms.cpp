#include "run/migration/legacy_transforms.hpp"

namespace orthant::legacy {
namespace {

Record read_tail_distributions(Reader& in) {
  return in.read_list([](Reader& item) { return item.read_int(); });
}

Record read_mixture_component(Reader& in) {
  return {{"center", in.read_array()},
          {"cholesky_factor", in.read_array()},
          {"weight", in.read_double()},
          {"is_defensive", in.read_flag()}};
}

Record read_transformed_integrand(Reader& in) {
  const int needs_extended_range = in.read_flag();
  const std::int64_t column_count = in.read_long();
  in.read_long();  // The row count.
  return {{"needs_extended_range", needs_extended_range},
          {"pilot",
           {{"points", {{"column_count", column_count}, {"values", in.read_array()}}},
            {"values", in.read_array()},
            {"abs_integral", in.read_double()},
            {"relative_effective_sample_size", in.read_double()}}}};
}

}  // namespace

Record read_transforms(Reader& in) {
  Record transforms = {{"version", 1}, {"random", {{"seed", in.read_long()}}}};
  for (const char* name : {"stream", "draw_count", "a", "b", "c", "d"})
    transforms["random"][name] = in.read<std::uint32_t>();
  Record& analysis = transforms["analysis"];
  analysis["transform_parameters"] = in.read_list([](Reader& item) -> Record {
    return {{"lower_power", item.read_int()},
            {"upper_power", item.read_int()},
            {"scale", item.read_double()},
            {"center", item.read_double()},
            {"needs_exact_offset", item.read_flag()},
            {"max_abs_logit", item.read_double()}};
  });
  const auto read_mode = [](Reader& item) -> Record {
    return {{"component", read_mixture_component(item)},
            {"position", item.read_array()},
            {"tail_distributions", read_tail_distributions(item)},
            {"max_log_density", item.read_double()},
            {"log_mass", item.read_double()},
            {"is_non_decaying", item.read_flag()},
            {"is_shoulder", item.read_flag()},
            {"is_low_prominence", item.read_flag()}};
  };
  analysis["mode_search"] = {
      {"modes", in.read_list(read_mode)}, {"log_mass", in.read_double()}, {"is_incomplete", in.read_flag()}};
  analysis["unit_cube_modes"] = in.read_list([](Reader& item) -> Record {
    return {{"center", item.read_array()},
            {"width", item.read_array()},
            {"conditional_width", item.read_array()},
            {"volume", item.read_double()}};
  });
  analysis["has_many_similar_modes"] = in.read_flag();
  analysis["log2_units"] = in.read_array();
  transforms["mixture"] = {{"components", in.read_list(read_mixture_component)},
                           {"tail_distributions", read_tail_distributions(in)}};
  transforms["evaluation_count"] = in.read_long();
  transforms["relative_truncation_error"] = in.read_double();
  analysis["needs_extended"] = in.read_flag();
  analysis["has_algebraic_corner_decay"] = in.read_flag();
  transforms["product"] = read_transformed_integrand(in);
  for (const char* name : {"fitted", "inflated"}) {
    if (in.read_flag() != 0) transforms[name] = read_transformed_integrand(in);
  }
  return transforms;
}

}  // namespace orthant::legacy
