#include "primitives/sample_summary.hpp"

#include <random>

#include "support/catch.hpp"

using namespace orthant;

TEST_CASE("summaries of adjacent ranges merge to the statistics of all tasks", "[backends]") {
  constexpr std::size_t kTaskCount = 60;
  SamplePlan plan;
  plan.strata = {{2, 1}, {31, 1}, {kTaskCount, 1}};
  std::mt19937 random(GENERATE(range(1, 20)));
  std::normal_distribution normal(1e6, 1.0);
  std::vector<TaskSums> sums;
  for (std::size_t task = 0; task < kTaskCount; ++task) {
    const double value = normal(random);
    sums.insert(sums.end(), {{value, value, 1.0 + static_cast<double>(task)}, {normal(random) - 2 * value, 1, 1}});
  }
  SampleSummary merged(2);
  for (std::size_t first = 0, count = 0; first < kTaskCount; first += count) {
    count = std::min<std::size_t>(1 + random() % 35, kTaskCount - first);
    const std::vector<double> numbers =
        SampleSummary(plan, first, std::span(sums).subspan(2 * first, 2 * count), 2).encode();
    std::span<const double> remaining = numbers;
    merged.append(plan, SampleSummary::decode(remaining, 2));
    CHECK(remaining.empty());
  }
  REQUIRE(merged.get_group_count() == 3);
  double covariance = 0;
  for (std::size_t group = 0; group < 3; ++group) {
    const auto size = static_cast<double>(plan.get_group_size(group));
    std::array<double, 2> means{};
    for (std::size_t i = 2 * plan.get_first_task(group); i < 2 * plan.get_first_task(group + 1); ++i)
      means[i % 2] += sums[i].sum / size;
    double squared_deviation_sum = 0;
    for (std::size_t task = plan.get_first_task(group); task < plan.get_first_task(group + 1); ++task) {
      squared_deviation_sum += std::pow(sums[2 * task].sum - means[0], 2);
      covariance += (sums[2 * task].sum - means[0]) * (sums[2 * task + 1].sum - means[1]) / (size * (size - 1));
    }
    CHECK(merged.get_group(group, 1).task_count == size);
    CHECK_THAT(merged.get_group(group, 1).get_sum(), WithinRel(size * means[1], 1e-14));
    CHECK_THAT(merged.get_group(group, 0).squared_deviation_sum, WithinAbs(squared_deviation_sum, 1e-7));
  }
  CHECK_THAT(merged.get_covariance().at(1), WithinAbs(covariance, 1e-7));
  REQUIRE(merged.get_largest_samples(0).size() == LargestValues::kCapacity);
  CHECK_THAT(merged.get_largest_samples(0).front(), WithinRel(60.0 / 29, 1e-15));
}
