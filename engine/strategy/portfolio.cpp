#include "strategy/portfolio.hpp"

#include <algorithm>

#include "core/archive.hpp"
#include "strategy/method_registry.hpp"

namespace orthant {
namespace {

void serialize_method(Archive archive, MethodState& method, const IntegratorContext& context) {
  archive("incumbent_index", method.incumbent_index)("active_index", method.active_index)("estimate", method.estimate)(
      "stop_status", method.stop_status);
  validate_estimate(method.estimate, context.transforms.get_analysis().get_output_count());
  const Archive records = archive.get_field("candidates");
  method.candidates.resize(records.serialize_size(method.candidates.size()));
  validate_record(
      std::max(method.incumbent_index, method.active_index) < std::max<std::size_t>(method.candidates.size(), 1) &&
          (method.is_started() || method.estimate.components.empty()),
      "candidates");
  for (std::size_t k = 0; k < method.candidates.size(); ++k) {
    Candidate& candidate = method.candidates[k];
    Archive record = records.get_item(k);
    record("spec", candidate.spec);
    if (archive.is_reading()) candidate.integrator = method.descriptor->create_integrator(context, candidate.spec, k);
    record("integrator", *candidate.integrator);
  }
}

}  // namespace

double MethodState::get_work() const {
  double total = 0;
  for (const Candidate& candidate : candidates) total += candidate.integrator->get_work();
  return total;
}

u64 MethodState::get_evaluation_count() const {
  u64 total = 0;
  for (const Candidate& candidate : candidates) total += candidate.integrator->get_evaluation_count();
  return total;
}

double MethodState::estimate_remaining_work(const StoppingCriteria& criteria) const {
  return is_started() ? get_incumbent().estimate_remaining_work(criteria) : infinity();
}

Portfolio::Portfolio(const IntegratorContext& context) {
  for (const MethodDescriptor* descriptor : list_methods()) {
    if (const std::optional<Suitability> suitability = descriptor->assess(context))
      methods.push_back({descriptor, *suitability});
  }
  const auto is_exclusive = [](const MethodState& method) { return method.suitability.is_exclusive; };
  if (std::ranges::any_of(methods, is_exclusive)) std::erase_if(methods, std::not_fn(is_exclusive));
  for (MethodState& method : methods) {
    if (context.warm_start != nullptr && context.warm_start->method_id == method.descriptor->id &&
        !method.suitability.is_validation_only)
      method.suitability = {0, "it was the best method at the previous sweep value"};
  }
  std::ranges::stable_sort(methods, {}, [](const MethodState& method) { return method.suitability.rank; });
}

void Portfolio::serialize(Archive& archive, const IntegratorContext& context) {
  const auto get_id = [](const MethodState& method) { return method.descriptor->id; };
  const Archive records = archive.get_field("methods");
  std::vector<std::string> ids(records.serialize_size(methods.size()));
  for (std::size_t k = 0; k < ids.size(); ++k) {
    ids[k] = records.get_item(k).exchange("id", std::string(archive.is_reading() ? "" : get_id(methods[k])));
    if (std::ranges::find(methods, ids[k], get_id) != methods.end()) continue;
    // The method no longer suits the problem, but its state is still valid.
    const std::vector<const MethodDescriptor*> registered = list_methods();
    const auto descriptor = std::ranges::find(registered, ids[k], &MethodDescriptor::id);
    if (descriptor == registered.end()) throw ObsoleteRecord("the method " + ids[k] + " is not registered");
    methods.push_back({*descriptor, {}});
  }
  for (std::size_t k = 0; k < ids.size(); ++k)
    serialize_method(records.get_item(k), *std::ranges::find(methods, ids[k], get_id), context);
  for (const auto& [name, pointer] : {std::pair{"best", &best},
                                      {"latest", &latest},
                                      {"pending_validator", &pending_validator},
                                      {"confirmed_by", &confirmed_by}}) {
    if (!archive.has_field(name, *pointer != nullptr)) continue;
    const auto method = std::ranges::find(
        methods, archive.exchange(name, std::string(*pointer != nullptr ? get_id(**pointer) : "")), get_id);
    validate_record(method != methods.end() && (method->is_started() || pointer == &pending_validator), name);
    *pointer = &*method;
  }
  archive("estimate", estimate);
  validate_estimate(estimate, best == nullptr ? 0 : context.transforms.get_analysis().get_output_count());
}

}  // namespace orthant
