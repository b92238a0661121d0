// A formula.
#include <iostream>
#include <orthant/orthant.hpp>

int main() {
  const orthant::Result result = orthant::integrate({"exp(-x^2 - y^2)", {"x = 0:inf", "y = 0:x"}});
  std::cout << orthant::to_text(result);
  return result.status == orthant::Status::kConverged ? 0 : 1;
}
