#include "primitives/host_fallback_backend.hpp"

namespace orthant {
namespace {

class HostFallbackBackend final : public Backend {
 public:
  HostFallbackBackend(std::unique_ptr<Backend> device_backend, std::unique_ptr<Backend> cpu_backend)
      : device_backend_(std::move(device_backend)), cpu_backend_(std::move(cpu_backend)) {}

  [[nodiscard]] std::string get_name() const override { return active_backend_->get_name(); }
  [[nodiscard]] std::string get_device_name() const override { return active_backend_->get_device_name(); }
  [[nodiscard]] WorkGranularity get_granularity() const override { return active_backend_->get_granularity(); }
  [[nodiscard]] std::size_t get_free_memory() const override { return active_backend_->get_free_memory(); }

  std::unique_ptr<SamplingKernel> make_sampling_kernel(std::shared_ptr<const Integrand> integrand,
                                                       Periodization initial_periodization) override {
    return select_backend(integrand->program).make_sampling_kernel(integrand, initial_periodization);
  }
  std::unique_ptr<BatchEvaluator> make_batch_evaluator(std::shared_ptr<const Integrand> integrand) override {
    return select_backend(integrand->program).make_batch_evaluator(integrand);
  }
  std::unique_ptr<TensorProductKernel> make_tensor_product_kernel(
      std::shared_ptr<const SplitProgram> program) override {
    select_backend(program->inner);
    select_backend(program->outer);
    return select_backend(program->mixed).make_tensor_product_kernel(program);
  }
  std::unique_ptr<RegionStore> make_region_store(std::shared_ptr<const Integrand> integrand,
                                                 std::shared_ptr<const Rule> rule) override {
    return select_backend(integrand->program).make_region_store(integrand, std::move(rule));
  }

 private:
  Backend& select_backend(const Program& program) {
    if (program.is_host_only()) active_backend_ = cpu_backend_.get();
    return *active_backend_;
  }

  std::unique_ptr<Backend> device_backend_;
  std::unique_ptr<Backend> cpu_backend_;
  Backend* active_backend_ = device_backend_.get();
};

}  // namespace

std::unique_ptr<Backend> make_host_fallback_backend(std::unique_ptr<Backend> device_backend,
                                                    std::unique_ptr<Backend> cpu_backend) {
  return std::make_unique<HostFallbackBackend>(std::move(device_backend), std::move(cpu_backend));
}

}  // namespace orthant
