// The choice of single or double precision for each batch of a sampling method, and the bias that this causes.
#pragma once

#include "methods/sampling.hpp"

namespace orthant {

// Before a batch runs in single precision, a probe evaluates further points in both precisions. Its result depends
// only on counts and on the seed.
class PrecisionSelector {
 public:
  PrecisionSelector(const IntegratorContext& context, const TransformedIntegrand& transformed);

  // Calls batch.advance(), after choosing the precision of a new batch. `estimate` is the method's current one.
  u64 advance(SampleBatch& batch, SamplingKernel& kernel, double cost, const Estimate& estimate,
              const StoppingCriteria& criteria);
  // Returns `estimate` with the bias added to its errors. The batch that has ended has `weight_fraction` in it.
  Estimate finish_batch(Estimate estimate, double weight_fraction);

  // Returns whether single precision is required, and its bias keeps `estimate` from ever satisfying `criteria`.
  [[nodiscard]] bool is_limiting(const Estimate& estimate, const StoppingCriteria& criteria) const;
  // Returns whether the method should discard its samples, because `criteria` are now too tight for their bias.
  [[nodiscard]] bool needs_restart(const Estimate& estimate, const StoppingCriteria& criteria) const;
  // Returns whether the estimate contains samples in single precision.
  [[nodiscard]] bool has_single_precision_samples() const { return single_precision_fraction_ > 0; }
  void serialize(Archive& archive);

 private:
  // Bounds on the bias of one output.
  struct Bias {
    double observed = 0;   // It does not shrink with a larger probe.
    double total = 0;      // It includes an allowance for points that the probe has not met.
    bool is_small = true;  // Relative to the integral of |f|.

    void serialize(auto& archive) { archive("observed", observed)("total", total); }
  };

  [[nodiscard]] bool is_worth_probing(const SampleBatch& batch, double cost, const Estimate& estimate,
                                      const StoppingCriteria& criteria) const;
  // These return nothing if many samples are not finite in single precision.
  [[nodiscard]] std::vector<Bias> measure_biases(const SampleBatch& batch, SamplingKernel& kernel) const;
  [[nodiscard]] std::vector<Bias> run_probe(SamplePlan plan, int bits, SamplingKernel& kernel) const;

  const Settings& settings_;
  const Backend& backend_;
  const Integrand& integrand_;
  bool has_jumps_;
  double single_precision_fraction_ = 0;           // The weight of such batches in the estimate.
  bool has_failed_ = false;                        // Too many samples were not finite in single precision.
  std::optional<std::vector<Bias>> batch_biases_;  // Unset before the choice, and empty for double precision.
  std::vector<Bias> biases_;                       // Of the estimate.
};

}  // namespace orthant
