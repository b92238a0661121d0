// Generates seeded random formulas in x and y, and evaluates them with muParser as the reference.
#pragma once

#include <fmt/core.h>
#include <muParser.h>

#include <array>

#include "primitives/random.hpp"

namespace orthant::test {

inline std::string make_random_formula(Random& random, int depth) {
  const auto choose_random = [&](const auto& choices) {
    return choices[static_cast<std::size_t>(random.draw_uniform() * static_cast<double>(choices.size()))];
  };
  if (depth == 0) return choose_random(std::array{"x", "y", "2", "0.5", "x", "y", "1"});
  const char* pattern = choose_random(std::array{"{0}+{1}",
                                                 "{0}-({1})",
                                                 "({0})*({1})",
                                                 "({0})/(2+({1})^2)",
                                                 "(-({0}))",
                                                 "({0})^3",
                                                 "sin({0})",
                                                 "cos({0})",
                                                 "exp(tanh({0}))",
                                                 "abs({0})",
                                                 "min({0},{1})",
                                                 "max({0},{1})",
                                                 "sqrt(1+({0})^2)",
                                                 "(x<y ? {0} : {1})",
                                                 "(x>0 && y<=1 || y>1.5 ? {0} : {1})",
                                                 "atan({0})",
                                                 "ln(1+abs({0}))",
                                                 "(2+sin({0}))^cos({1})",
                                                 "sinh(cos({0}))",
                                                 "atan2({0},2+abs({1}))",
                                                 "(exp(sin({0}))-1)"});
  const std::string first_operand = make_random_formula(random, depth - 1);
  return fmt::format(fmt::runtime(pattern), first_operand, make_random_formula(random, depth - 1));
}

inline double evaluate_with_muparser(const std::string& formula, double x, double y) {
  mu::Parser oracle;
  oracle.EnableOptimizer(false);
  oracle.DefineVar("x", &x);
  oracle.DefineVar("y", &y);
  oracle.SetExpr(formula);
  return oracle.Eval();
}

}  // namespace orthant::test
