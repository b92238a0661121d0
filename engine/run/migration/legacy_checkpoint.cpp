#include "run/migration/legacy_checkpoint.hpp"

#include <cmath>

#include "run/migration/legacy_reader.hpp"
#include "run/migration/legacy_results.hpp"
#include "run/migration/legacy_transforms.hpp"

namespace orthant::legacy {
namespace {

constexpr std::size_t kErrorBucketCount = 2048;
enum Transform { kProduct = 1, kMixture, kInflatedMixture };
enum Periodization { kNone, kTent, kTentGrid, kKorobov2, kKorobov3 };

struct Problem {
  std::size_t dimension = 0;
  std::size_t output_count = 0;
  bool is_smooth = true;
};

Record read_grid_bins(Reader& in) { return in.read_table({{"c0", 8}, {"c1", 8}, {"c2", 8}, {"c3", 8}}); }

Record read_grid(Reader& in, const Problem& problem) {
  Record grid = {{"edges", in.read_list(read_vector)}, {"bins", read_grid_bins(in)}};
  validate_record(grid["edges"].size() == problem.dimension, "grid");
  return grid;
}

Record read_batch(Reader& in) {
  Record batch = {{"seed", in.read_long()}};
  for (const char* name : {"stream", "point_bits", "block_bits", "first_block", "periodization"})
    batch[name] = in.read<std::uint32_t>();
  batch.update({{"training_scale", in.read_double()},
                {"axes", in.read_table({{"generator", 4}, {"stratum_bits", 4}, {"stratum_shift", 4}})},
                {"tasks", in.read_table({{"stratum", 4}, {"weight", 4}})},
                {"grid", read_grid_bins(in)},
                {"output_count", in.read_long()},
                {"sums", in.read_table({{"sum", 8}, {"abs_sum", 8}, {"max_abs_value", 8}})},
                {"histogram", in.read_array()},
                {"next_task", in.read_long()}});
  return batch;
}

// The fields that all integrators have.
Record read_integrator(Reader& in) {
  return {{"estimate", read_estimate(in)},
          {"evaluation_count", in.read_long()},
          {"work", in.read_double()},
          {"convergence_history", in.read_list(read_pair)},
          {"state", {{"version", 1}}}};
}

Record make_candidate(int transform, int variant, Record integrator) {
  return {{"spec", {{"transform", transform}, {"variant", variant}}}, {"integrator", std::move(integrator)}};
}

Record make_method(const char* id, Record integrator) {
  Record method = {{"id", id}, {"incumbent_index", 0}, {"active_index", 0}, {"estimate", integrator["estimate"]}};
  method["candidates"].push_back(make_candidate(0, 0, std::move(integrator)));
  return method;
}

Record read_adaptive(Reader& in, const Problem& problem) {
  const auto read_totals = [](Reader& item) {
    return item.read_doubles({"value", "error", "abs_integral", "irreducible_error"});
  };
  const auto read_summary = [&](Reader& item) -> Record {
    return {{"totals", read_totals(item)}, {"bucket_counts", item.read_packed(kErrorBucketCount, 4)}};
  };
  Record integrator = read_integrator(in);
  Record& state = integrator["state"];
  state.update({{"transform", in.read<std::uint8_t>()},
                {"pending_bounds", in.read_array()},
                {"capacity", in.read_long()},
                {"summaries", in.read_list(read_summary)},
                {"merged_totals", in.read_list(read_totals)}});
  validate_record(state["merged_totals"].size() == problem.output_count, "merged_totals");
  read_reliability_issue(in, state);
  state["step_count"] = in.read<std::uint32_t>();
  state["bounds"] = in.read_array();
  state["states"] =
      in.read_table({{"value", 8}, {"error", 8}, {"abs_integral", 8}, {"split_axis", 4}, {"creation_step", 4}});
  state["counts_by_rank"] = in.get_format_version() >= 2 ? in.read_array() : Record::binary({});
  return make_method("adaptive", std::move(integrator));
}

Record read_product(Reader& in, const Problem& problem) {
  const auto read_segment = [](Reader& item) -> Record {
    return {{"axis", item.read_int()},      {"start", item.read_double()},
            {"end", item.read_double()},    {"center", item.read_double()},
            {"width", item.read_double()},  {"has_light_tails", item.read_flag()},
            {"min_order", item.read_int()}, {"log_errors", item.read_list(read_pair)}};
  };
  const auto read_orders = [](Reader& item) { return item.read_array(4); };
  const auto read_level = [&](Reader& item) -> Record {
    return {{"orders", read_orders(item)},
            {"sums", item.read_list([](Reader& sums) { return sums.read_doubles({"sum", "abs_sum"}); })}};
  };
  Record integrator = read_integrator(in);
  Record& state = integrator["state"];
  state.update({{"transform", in.read<std::uint8_t>()},
                {"segments", in.read_list(read_segment)},
                {"pending_orders", in.read_list(read_orders)},
                {"levels", in.read_list(read_level)},
                {"convergence_ratio", in.read_double()},
                {"next_outer_index", in.read_long()},
                {"outer_axis_count", in.read_int()},
                {"current_level", read_level(in)}});
  validate_record(state["outer_axis_count"] > 0 && state["outer_axis_count"] < problem.dimension, "outer_axis_count");
  return make_method("product", std::move(integrator));
}

Record read_vegas(Reader& in, const Problem& problem) {
  const auto read_average = [](Reader& item) -> Record {
    return {{"entries", item.read_list([](Reader& entry) {
               return entry.read_doubles({"value", "variance", "abs_integral", "degrees_of_freedom", "sample_count"});
             })}};
  };
  Record integrator = read_integrator(in);
  Record& state = integrator["state"];
  state.update(
      {{"grid", read_grid(in, problem)}, {"sample_scale", in.read_double()}, {"stratum_weights", in.read_array()}});
  in.read_optional(state, "batch", read_batch);
  state.update({{"averages", in.read_list(read_average)}, {"scaled_covariance", in.read_array()}});
  state.update(in.read_doubles({"accumulated_sample_count", "last_variance", "max_step_cost"}));
  state["is_improving"] = in.read_flag();
  for (const char* name : {"training_bits", "warm_up_count", "frozen_iteration_count", "iteration_count"})
    state[name] = in.read_int();
  return make_method("vegas", std::move(integrator));
}

Record read_sequence(Reader& in, const Problem& problem, int periodization) {
  const auto read_output = [](Reader& item) -> Record {
    return {{"sums", item.read_array()},
            {"abs_sum", item.read_double()},
            {"tail_estimator", {{"largest_samples", item.read_array()}, {"threshold", item.read_double()}}},
            {"last_error", item.read_double()}};
  };
  Record sequence = Record::object();
  if (periodization == kTentGrid) sequence["grid"] = read_grid(in, problem);
  sequence.update({{"completed_training_rounds", in.read_int()},
                   {"sample_scale", in.read_double()},
                   {"log2_point_count", in.read_int()},
                   {"shifts_per_round", in.read_long()}});
  validate_record(sequence["shifts_per_round"] == 8 || sequence["shifts_per_round"] == 16, "shifts_per_round");
  sequence.update(
      {{"outputs", in.read_list(read_output)}, {"error_history", in.read_array()}, {"estimate", read_estimate(in)}});
  return sequence;
}

// Returns the (transform, periodization) pairs of the lattice method. The bits of `layout` say whether the integrand
// is peaked, has a mixture, starts with the grid, and differs from `problem` in smoothness.
std::vector<std::pair<int, int>> list_sequences(const Problem& problem, unsigned layout) {
  const bool is_peaked = (layout & 1) != 0;
  const bool has_mixture = (layout & 2) != 0;
  const bool prefers_grid = (layout & 4) != 0;
  const bool is_smooth = problem.is_smooth != ((layout & 8) != 0);
  const std::size_t d = problem.dimension;
  validate_record((is_peaked || !has_mixture) && (d > 12 || !prefers_grid), "layout");
  std::vector<std::pair<int, int>> sequences;
  const auto add_if = [&](bool condition, int transform, int periodization) {
    if (condition) sequences.emplace_back(transform, periodization);
  };
  add_if(prefers_grid, kProduct, kTentGrid);
  add_if(has_mixture, kMixture, kNone);
  add_if(has_mixture && d <= 8, kInflatedMixture, kNone);
  add_if(has_mixture, kMixture, kTentGrid);
  add_if(d <= 3 && is_smooth, kProduct, kKorobov3);
  add_if(true, kProduct, kTent);
  add_if(!prefers_grid, kProduct, kTentGrid);
  add_if(is_peaked, kProduct, kNone);
  add_if(d <= 10, kProduct, kKorobov2);
  add_if(d > 3 && d <= 8 && is_smooth, kProduct, kKorobov3);
  return sequences;
}

// Each sequence becomes a candidate. The incumbent receives the evaluations and the work of all.
Record read_lattice(Reader& in, const Problem& problem, unsigned layout) {
  const Record totals = read_integrator(in);
  Record method = {{"id", "lattice"}, {"estimate", totals["estimate"]}};
  Record& candidates = method["candidates"];
  for (const auto& [transform, periodization] : list_sequences(problem, layout)) {
    Record integrator = totals;
    const Record& sequence = integrator["state"]["sequence"] = read_sequence(in, problem, periodization);
    integrator.update({{"estimate", sequence["estimate"]}, {"evaluation_count", 0}, {"work", 0}});
    candidates.push_back(make_candidate(transform, periodization, std::move(integrator)));
  }
  const auto incumbent_index = in.read<std::uint64_t>();
  const auto active_index = static_cast<std::uint64_t>(std::max<std::int64_t>(in.read_long(), 0));
  validate_record(std::max(incumbent_index, active_index) < candidates.size(), "incumbent");
  method.update({{"incumbent_index", incumbent_index}, {"active_index", active_index}});
  for (const char* name : {"evaluation_count", "work"}) candidates[incumbent_index]["integrator"][name] = totals[name];
  in.read_optional(candidates[active_index]["integrator"]["state"], "batch", read_batch);
  return method;
}

Record read_oscillating_tail(Reader& in, const Problem& problem) {
  Record integrator = read_integrator(in);
  Record& state = integrator["state"];
  const double window_length = in.read_double();
  validate_record(problem.dimension == 1 && window_length >= 8, "window_length");
  state["estimates"] = in.read_list([](Reader& item) { return item.read_list(read_component_estimate); });
  state["decomposition"]["first_window_length"] =
      std::ldexp(window_length, -static_cast<int>(state["estimates"].size()));
  if (in.read_flag() != 0) {
    state["transforms"] = read_transforms(in);
    Record method = read_adaptive(in, problem);
    state["scheduler"] = {{"version", 1},
                          {"estimate", method["estimate"]},
                          {"best", "adaptive"},
                          {"latest", "adaptive"},
                          {"is_comparison_pending", 0}};
    state["scheduler"]["methods"].push_back(std::move(method));
  }
  return make_method("oscillating_tail", std::move(integrator));
}

Record read_iteration(Reader& in) {
  Record iteration = {{"method", in.read_string()}, {"evaluations", in.read_long()}, {"seconds", in.read_double()},
                      {"value", in.read_double()},  {"error", in.read_double()},     {"warm_up", in.read_flag()}};
  in.read_optional_doubles(iteration, {"chi2_per_dof", "q"});
  iteration.update({{"method_evaluations", in.read_long()}, {"kernel_seconds", in.read_double()}});
  return iteration;
}

// Reads what follows the list of `methods`, in which one that has not started is null.
Record read_run_trailer(Reader in, std::vector<Record>& methods) {
  Record scheduler = {{"version", 1}, {"is_comparison_pending", 0}, {"methods", Record::array()}};
  for (const std::string_view name : {"best", "latest", "pending_validator", "confirmed_by"}) {
    const std::int64_t index = in.read_long();
    validate_record(index >= -1 && index < std::ssize(methods), name);
    if (index >= 0) scheduler[std::string(name)] = methods[index].is_null() ? Record("lattice") : methods[index]["id"];
  }
  scheduler["estimate"] = read_estimate(in);
  Record run = {{"version", 1},
                {"elapsed_seconds", in.read_double()},
                {"used_fallback_tolerance", in.read_flag()},
                {"accepts_zero_components", in.read_flag()},
                {"history", in.read_list(read_iteration)},
                {"step", in.read_long()},
                {"perturbed_sample_count", in.read_long()},
                {"earlier_estimates", Record::array()},
                {"failures", Record::array()}};
  validate_record(in.is_at_end(), "length");
  std::int64_t evaluation_count = 0;
  for (Record& method : methods) {
    if (method.is_null()) continue;
    for (const Record& candidate : method["candidates"])
      evaluation_count += candidate["integrator"]["evaluation_count"].get<std::int64_t>();
    scheduler["methods"].push_back(std::move(method));
  }
  run["summary"] = {{"estimate", scheduler["estimate"]}, {"evaluation_count", evaluation_count}};
  run["scheduler"] = std::move(scheduler);
  return run;
}

// The methods that a run may have, in the order in which it stores them.
enum Slot {
  kFirstProduct,
  kFirstAdaptive,
  kLattice,
  kLastProduct,
  kLastAdaptive,
  kVegas,
  kOscillatingTail,
  kSlotCount
};
constexpr unsigned kLatticeLayoutCount = 16;

// Returns null for a method that has not started.
Record read_method(Reader& in, const Problem& problem, int slot, unsigned lattice_layout) {
  Record stop_status = Record::object();
  in.read_optional(stop_status, "stop_status", &Reader::read_int);
  if (in.read_flag() == 0) {
    validate_record(stop_status.empty() && lattice_layout == 0, "stop_status");
    return {};
  }
  Record method;
  switch (slot) {
    case kFirstProduct:
    case kLastProduct: method = read_product(in, problem); break;
    case kFirstAdaptive:
    case kLastAdaptive: method = read_adaptive(in, problem); break;
    case kLattice: method = read_lattice(in, problem, lattice_layout); break;
    case kVegas: method = read_vegas(in, problem); break;
    default: method = read_oscillating_tail(in, problem);
  }
  method.update(stop_status);
  return method;
}

// Searches for the methods from `slot` on with which the rest of the data parses.
Record read_methods(const Reader& start, const Problem& problem, int slot, std::vector<Record>& methods) {
  if (slot == kSlotCount) return read_run_trailer(start, methods);
  const std::size_t method_count = methods.size();
  for (unsigned layout = 0; layout < (slot == kLattice ? kLatticeLayoutCount : 1); ++layout) {
    try {
      Reader in = start;
      methods.push_back(read_method(in, problem, slot, layout));
      return read_methods(in, problem, slot + 1, methods);
    } catch (const CorruptRecord&) {
      methods.resize(method_count);
    }
  }
  return read_methods(start, problem, slot + 1, methods);
}

Record read_run(Reader& in, bool is_smooth) {
  Record transforms = read_transforms(in);
  const Record& analysis = transforms["analysis"];
  std::vector<Record> methods;
  Record run = read_methods(
      in,
      {analysis["transform_parameters"].size(), analysis["log2_units"].get_binary().size() / sizeof(double), is_smooth},
      0, methods);
  run["summary"]["log2_units"] = analysis["log2_units"];
  run["transforms"] = std::move(transforms);
  return run;
}

}  // namespace
}  // namespace orthant::legacy

namespace orthant {

std::shared_ptr<Record> migrate_legacy_checkpoint(std::string_view payload, int format_version, bool is_smooth) {
  legacy::Reader in(payload, format_version);
  validate_record(in.read_flag() == 1, "byte order");
  bool is_sweep = false;
  const auto record = std::make_shared<Record>();
  (*record)["fingerprint"] = in.read_list([&](legacy::Reader& item) {
    Record entry = {{"first", item.read_string()}, {"second", item.read_string()}};
    is_sweep = is_sweep || (entry["first"] == "sweep" && !entry["second"].get_ref<const std::string&>().empty());
    return entry;
  });
  Record limits;
  in.read_optional_doubles(limits, {"rel", "abs"});
  for (const char* name : {"max_evals", "max_memory"}) limits[name] = in.read_long();
  Record& state = (*record)["state"] = is_sweep ? legacy::read_sweep(in) : legacy::read_run(in, is_smooth);
  state["limits"] = std::move(limits);
  return record;
}

}  // namespace orthant
