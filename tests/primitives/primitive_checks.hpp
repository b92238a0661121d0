// Checks of the primitives that apply to every back end and decorator.
#pragma once

#include "primitives/backend.hpp"

namespace orthant::test {

// Compiles `formula` as a function of x and y.
std::shared_ptr<Integrand> make_integrand(const std::string& formula);

void check_batch_evaluator(Backend& backend);
// Checks that cancelled calls change neither the regions nor any later result. `run_with_timeout` calls its second
// argument in a scope that is cancelled after the given number of seconds.
using TimedRunner = std::function<void(double timeout_seconds, const std::function<void()>& action)>;
void run_in_cancellation_scope(double timeout_seconds, const std::function<void()>& action);
void check_cancellation_safety(Backend& backend, const TimedRunner& run_with_timeout = run_in_cancellation_scope);

}  // namespace orthant::test
