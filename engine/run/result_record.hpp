// The parts of a Result that checkpoints store and that ranks exchange.
#pragma once

#include "core/archive.hpp"
#include "orthant/result.hpp"

namespace orthant {

void serialize(Archive& archive, IntegralEstimate& estimate);
void serialize(Archive& archive, EarlierEstimate& estimate);
void serialize(Archive& archive, Component& component);
void serialize(Archive& archive, Parameter& parameter);
void serialize(Archive& archive, Histogram& histogram);
void serialize(Archive& archive, Iteration& iteration);
void serialize(Archive& archive, Result& result);

}  // namespace orthant
