// Gives most of the work to the (method, transform) candidate that is predicted to finish first, and a small fraction
// to its challengers.
#pragma once

#include "strategy/portfolio.hpp"

namespace orthant {

class Scheduler {
 public:
  explicit Scheduler(IntegratorContext context) : context_(std::move(context)), portfolio_(context_) {}

  StepStatus step(const StoppingCriteria& criteria);
  // Lets methods that reached a limit continue under new criteria.
  void resume_methods();
  void serialize(Archive& archive);

  // Returns the best estimate so far, with its error widened if another method contradicts it.
  [[nodiscard]] const Estimate& get_estimate() const { return portfolio_.estimate; }
  [[nodiscard]] bool is_converged(const StoppingCriteria& criteria) const {
    return criteria.is_satisfied_by(portfolio_.estimate) && portfolio_.pending_validator == nullptr &&
           !is_comparison_pending_;
  }
  [[nodiscard]] const Portfolio& get_portfolio() const { return portfolio_; }
  [[nodiscard]] double estimate_remaining_work(const StoppingCriteria& criteria) const;
  [[nodiscard]] u64 get_evaluation_count() const;
  [[nodiscard]] double get_work() const;
  [[nodiscard]] WarmStart get_warm_start() const;
  // Returns a sentence that says why the best method was used.
  [[nodiscard]] std::string format_selection_reason() const;

 private:
  [[nodiscard]] StoppingCriteria choose_target(const StoppingCriteria& criteria) const;
  MethodState* choose_method(const StoppingCriteria& criteria, const StoppingCriteria& target);
  void start_method(MethodState& method) const;
  std::size_t choose_candidate(MethodState& method, const StoppingCriteria& criteria) const;
  void compare_methods(const StoppingCriteria& criteria);
  [[nodiscard]] StepStatus get_stop_status() const;

  IntegratorContext context_;
  Portfolio portfolio_;
  bool is_comparison_pending_ = false;  // The comparison after the last step was cancelled.
};

}  // namespace orthant
