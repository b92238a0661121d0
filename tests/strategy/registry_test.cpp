// A complete method, added from this file alone.
#include "core/archive.hpp"
#include "orthant/orthant.hpp"
#include "strategy/method_registry.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

// The midpoint rule in one dimension, whose point count doubles in each step.
class MidpointRule final : public Integrator {
 public:
  using Integrator::Integrator;

  [[nodiscard]] std::string get_description() const override { return "the midpoint rule"; }
  [[nodiscard]] const TransformedIntegrand* get_transformed_integrand() const override {
    return &get_transforms().get_product_transform();
  }

  StepStatus step(const StoppingCriteria& criteria) override {
    const std::vector<double> nodes = make_nodes(2 * point_count_);
    if (nodes.size() > criteria.remaining_evaluations) return StepStatus::kEvaluationLimit;
    HostFunction function(get_transformed_integrand()->integrand->program);
    Matrix points;
    for (const double& node : nodes) points.append({&node, 1});
    const Matrix values = function(points);
    double mean = 0;
    for (std::size_t k = 0; k < nodes.size(); ++k) mean += values[k][0] / static_cast<double>(nodes.size());
    point_count_ = nodes.size();
    record_work(point_count_, 1);
    return set_estimate({{{mean, std::abs(mean - std::exchange(previous_mean_, mean)), std::abs(mean)}}});
  }

  IntegratorSnapshot get_snapshot(const RegionFilter& /*filter*/, std::size_t /*max_box_count*/) override {
    return {.transformed_integrand = get_transformed_integrand(), .tensor_nodes = {make_nodes(point_count_)}};
  }

 private:
  void serialize_state(Archive& archive) override {
    archive("point_count", point_count_)("previous_mean", previous_mean_);
  }

  static std::vector<double> make_nodes(std::size_t count) {
    std::vector<double> nodes(count);
    for (std::size_t k = 0; k < count; ++k) nodes[k] = (static_cast<double>(k) + 0.5) / static_cast<double>(count);
    return nodes;
  }

  std::size_t point_count_ = 1;
  double previous_mean_ = 0;
};

std::optional<Suitability> assess_midpoint_rule(const IntegratorContext& context) {
  if (context.transforms.get_analysis().get_dimension() > 1 ||
      (context.settings.method != "auto" && context.settings.method != "midpoint"))
    return std::nullopt;
  return Suitability{1, "it is under test"};
}

const MethodDescriptor kMidpointMethod = {"midpoint",           "midpoint", ErrorModel::kDeterministic,
                                          assess_midpoint_rule, nullptr,    create_sole_integrator<MidpointRule>};

}  // namespace

TEST_CASE("a registered method runs by name, under auto, in a checkpoint and in a snapshot", "[methods]") {
  Problem problem{.integrand = "x^2",
                  .over = {"x=0:3"},
                  .settings = {.method = GENERATE("auto", "midpoint"), .backend = "cpu", .rel = 1e-3}};
  const MethodRegistration registration(kMidpointMethod);
  const Result result = integrate(problem, nullptr, SliceSpec{});
  CHECK(result.method == "midpoint");
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value(), WithinAbs(9, result.error.value()));
  CHECK(result.visualization->get_grid().at(0).size() == 32);
  CHECK_FALSE(result.visualization->samples.empty());

  problem.settings.checkpoint = test::make_temporary_directory() / "run";
  problem.settings.max_evals = 14;
  CHECK(integrate(problem).status == Status::kEvaluationLimit);
  problem.settings.max_evals = 0;
  const Result resumed = integrate(problem);
  CHECK(resumed.resumed_evaluations == 14);
  CHECK(resumed.value == result.value);
}
