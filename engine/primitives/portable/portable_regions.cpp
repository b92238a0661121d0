// The rule kernel of the portable back end.
#include "primitives/portable/loaded_program.hpp"
#include "primitives/portable/portable_backend.hpp"
#include "primitives/region_kernels.hpp"

namespace orthant::portable {
namespace {

class PortableRegionKernels final : public RegionKernels {
 public:
  PortableRegionKernels(std::shared_ptr<const Integrand> integrand, std::shared_ptr<const Rule> rule,
                        std::shared_ptr<Executor> executor)
      : RegionKernels(std::move(executor)),
        queue_(get_executor().get_queue()),
        program_(std::move(integrand), queue_),
        rule_(std::move(rule)),
        nodes_(get_executor().make_array_from(rule_->nodes)),
        weights_(get_executor().make_array_from(rule_->weights)),
        axis_weights_(get_executor().make_array_from(rule_->axis_weights)) {
    for (const PortableKernel& kernel :
         {PortableKernel(CubatureRuleArguments{}), {RegionReduction{}}, {RegionSelection{}}})
      queue_.warm_up(kernel);
  }

  void apply_rule(const RuleApplication& application) override {
    const auto sum_count =
        static_cast<std::size_t>(application.regions.output_count) * get_rule_sum_count(rule_->dimension);
    const LaunchConfig launch_config =
        queue_.begin_batch(application.count, program_.get_bytes_per_worker() + sum_count * sizeof(double));
    program_.launch_checked(
        CubatureRuleArguments{application, program_.make_workspace(launch_config), rule_->shape, nodes_.data(),
                              weights_.data(), axis_weights_.data(),
                              queue_.allocate_scratch<double>(launch_config.worker_count * sum_count)},
        launch_config, "apply rule",
        u64{application.count} * (application.parents == nullptr ? 1 : 2) * rule_->node_count);
  }

 private:
  Queue& queue_;
  LoadedProgram program_;
  std::shared_ptr<const Rule> rule_;
  Array<double> nodes_;
  Array<double> weights_;
  Array<double> axis_weights_;
};

}  // namespace

std::unique_ptr<RegionStore> make_portable_region_store(std::shared_ptr<const Integrand> integrand,
                                                        std::shared_ptr<const Rule> rule,
                                                        std::shared_ptr<Executor> executor) {
  return make_device_region_store(
      std::make_unique<PortableRegionKernels>(integrand, std::move(rule), std::move(executor)),
      integrand->get_dimension(), integrand->get_output_count());
}

}  // namespace orthant::portable
