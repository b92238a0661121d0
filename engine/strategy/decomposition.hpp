// Integration through subproblems, each of which is analyzed and scheduled like a problem of its own.
#pragma once

#include "methods/integrator.hpp"

namespace orthant {

// Values and tolerances are in the user's units here, since each subproblem has units of its own.
class Decomposition {
 public:
  // The estimates of the finished subproblems, in order, with one component for each output.
  using SubproblemEstimates = std::vector<std::vector<ComponentEstimate>>;
  struct Combination {
    Estimate estimate = {};   // Empty if more subproblems are needed first.
    bool can_improve = true;  // Whether another subproblem can reduce the error.
  };

  virtual ~Decomposition() = default;
  // Returns a noun phrase, like Integrator::get_description().
  [[nodiscard]] virtual std::string get_description() const = 0;
  [[nodiscard]] virtual Model make_subproblem(std::size_t index) const = 0;
  // Returns the fraction of the run's tolerances that a subproblem gets.
  [[nodiscard]] virtual double allocate_tolerance(std::size_t index) const = 0;
  [[nodiscard]] virtual Combination combine(const SubproblemEstimates& estimates) const = 0;
  virtual void serialize(Archive& archive) = 0;
};

std::unique_ptr<Integrator> make_decomposition_integrator(const IntegratorContext& context,
                                                          std::unique_ptr<Decomposition> decomposition);

}  // namespace orthant
