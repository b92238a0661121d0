// The interface of an integration method that advances in short steps. Every decision is made on the host and depends
// only on counts, never on elapsed time.
#pragma once

#include <map>
#include <string_view>

#include "methods/estimate.hpp"
#include "methods/snapshot.hpp"
#include "transforms/transform_set.hpp"

namespace orthant {

// Checkpoints store these values.
enum class StepStatus {
  kInProgress = 0,
  kNewEstimate = 1,
  kEvaluationLimit = 2,
  kOutOfMemory = 3,
  kPrecisionLimit = 4,
  kNotApplicable = 5
};

// One way to apply a method.
struct CandidateSpec {
  TransformKind transform = TransformKind::kNone;  // With kNone, the integrator chooses in its first step.
  int variant = 0;                                 // The method defines its meaning.

  bool operator==(const CandidateSpec&) const = default;
  void serialize(auto& archive) { archive("transform", transform)("variant", variant); }
};

// State passed from one point of a parameter sweep to the next. It guides the sampling and the choice of method, but
// contributes nothing to the estimate or its error.
struct WarmStart {
  std::string method_id = {};
  CandidateSpec candidate = {};
  std::vector<std::vector<double>> grid_edges = {};  // The VEGAS bin edges of each axis.

  void serialize(auto& archive) { archive("method_id", method_id)("candidate", candidate)("grid_edges", grid_edges); }
};

struct IntegratorContext {
  using SamplingKernels = std::map<const TransformedIntegrand*, std::unique_ptr<SamplingKernel>>;

  TransformSet& transforms;
  Backend& backend;
  const Settings& settings;
  const WarmStart* warm_start = nullptr;
  // Candidates under the same transform can share a kernel, which saves a compilation.
  std::shared_ptr<SamplingKernels> sampling_kernels = std::make_shared<SamplingKernels>();
};

// A step that is cancelled leaves the integrator in a state from which it continues to the same result.
class Integrator {
 public:
  explicit Integrator(IntegratorContext context) : context_(std::move(context)) {}
  Integrator(const Integrator&) = delete;
  Integrator& operator=(const Integrator&) = delete;
  virtual ~Integrator() = default;

  // Returns a noun phrase that describes the algorithm in use.
  [[nodiscard]] virtual std::string get_description() const = 0;
  // Performs at most about WorkGranularity::max_step_cost of work. It may be called again after any status, with
  // different criteria.
  virtual StepStatus step(const StoppingCriteria& criteria) = 0;
  // The snapshot contains the boxes that match `filter`, or a subsample of about `max_box_count` of them.
  virtual IntegratorSnapshot get_snapshot(const RegionFilter& filter, std::size_t max_box_count) = 0;
  [[nodiscard]] virtual const TransformedIntegrand* get_transformed_integrand() const = 0;
  // Returns the predicted additional work needed to satisfy `criteria`, in units of Program::get_cost().
  [[nodiscard]] virtual double estimate_remaining_work(const StoppingCriteria& criteria) const;
  [[nodiscard]] virtual u64 get_region_count() const { return 0; }
  [[nodiscard]] virtual bool has_single_precision_samples() const { return false; }
  // Returns the adapted grid, for a warm start.
  [[nodiscard]] virtual std::vector<std::vector<double>> get_grid_edges() const { return {}; }
  // Returns a fitted transform to draw events from, or null. It may have more inputs than there are variables, and
  // belong to another graph.
  [[nodiscard]] virtual const TransformedIntegrand* get_event_proposal() const { return nullptr; }

  // The scheduler compares the candidates of one method with these functions.
  //
  // Like estimate_remaining_work(), but assumes that the error will follow that of `reference`, another candidate.
  [[nodiscard]] virtual double estimate_remaining_work_along(const StoppingCriteria& criteria,
                                                             const Integrator& /*reference*/) const {
    return estimate_remaining_work(criteria);
  }
  // Returns the work that the current estimate rests on, which excludes training and overheads.
  [[nodiscard]] virtual double get_productive_work() const { return work_; }
  // Returns the productive work when the next estimate exists.
  [[nodiscard]] virtual double predict_work_at_next_estimate(const StoppingCriteria& /*criteria*/) const {
    return 2 * work_;
  }
  // Returns the exponent p of the error decay n^-p in the sample count n, for a smooth integrand.
  [[nodiscard]] virtual double get_asymptotic_order() const { return 0.5; }
  // Returns whether the last step left a batch of evaluations unfinished.
  [[nodiscard]] virtual bool has_pending_batch() const { return false; }
  // Lets a challenger start at a size that allows a comparison with `incumbent`, which is valid only during the call.
  virtual void match_initial_size(const Integrator& /*incumbent*/) {}

  // Saves or loads all state that subsequent steps depend on.
  void serialize(Archive& archive);

  [[nodiscard]] const Estimate& get_estimate() const { return estimate_; }
  [[nodiscard]] u64 get_evaluation_count() const { return evaluation_count_; }
  [[nodiscard]] double get_work() const { return work_; }

 protected:
  virtual void serialize_state(Archive& archive) = 0;

  [[nodiscard]] const IntegratorContext& get_context() const { return context_; }
  [[nodiscard]] TransformSet& get_transforms() const { return context_.transforms; }
  [[nodiscard]] const IntegrandAnalysis& get_analysis() const { return context_.transforms.get_analysis(); }
  [[nodiscard]] Backend& get_backend() const { return context_.backend; }
  [[nodiscard]] u64 get_seed() const { return context_.settings.seed; }
  // Adds the cost of the evaluations to work_, plus the overhead of `launch_count` kernel launches. A typical step
  // needs several.
  void record_work(u64 evaluation_count, double cost_per_evaluation, int launch_count = 4);
  StepStatus set_estimate(Estimate estimate);

 private:
  IntegratorContext context_;
  Estimate estimate_;
  u64 evaluation_count_ = 0;
  double work_ = 0;
  // (work, error) pairs, recorded each time the work doubles.
  std::vector<std::pair<double, double>> convergence_history_;
};

// Throws CorruptRecord unless `estimate` has `output_count` components, or none.
void validate_estimate(const Estimate& estimate, std::size_t output_count);

}  // namespace orthant
