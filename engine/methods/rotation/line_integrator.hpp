// Integrates along parallel lines against the standard normal density, piecewise between the zeros of some loci.
#pragma once

#include "expression/tape.hpp"
#include "methods/structured_integrator.hpp"

namespace orthant {

// All arrays of coordinates or values have one row of kSimdBlockSize elements for each variable or output.
class LineIntegrator {
 public:
  struct Resolution {
    int node_count;  // In each piece.
    int scan_count;  // The number of intervals in which a locus may change its sign once.
    double half_length;
  };

  // The lines are origin + t * direction. The programs must outlive the integrator.
  LineIntegrator(const Program& integrands, const Program& loci, std::vector<double> direction, WorkMeter& meter);

  // Returns the integrands at the origins. Both functions throw UnusableStructure if a value is not finite.
  std::vector<double> evaluate_origins(const std::vector<double>& origins);
  std::vector<double> integrate_lines(const std::vector<double>& origins, const Resolution& resolution);

 private:
  using Row = std::array<double, kSimdBlockSize>;

  void run_tape(Tape& tape, const Program& program, const std::vector<double>& origins, const Row& t);
  // Adds the zeros of one locus to the sorted `cuts` of each line.
  void add_zeros(const std::vector<double>& origins, int locus, const std::vector<Row>& scan_values,
                 const Resolution& resolution, std::vector<std::vector<double>>& cuts);
  void accumulate_values(const std::vector<double>& origins, const Row& t, const Row& weights,
                         std::vector<double>& sums);

  const Program& integrands_;
  const Program& loci_;
  Tape integrand_tape_;
  Tape locus_tape_;
  std::vector<double> direction_;
  WorkMeter& meter_;
};

}  // namespace orthant
