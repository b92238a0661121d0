// Regression tests for inputs that the fuzzer found.
#include "fuzz/readers.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

TEST_CASE("each fuzzer regression input is accepted or rejected according to its file extension", "[stress]") {
  int file_count = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(test::get_source_path("tests/fuzz/regressions"))) {
    if (!entry.is_regular_file()) continue;
    CAPTURE(entry.path());
    CHECK(test::run_reader(entry.path().parent_path().filename().string(), test::read_file(entry.path())) ==
          (entry.path().extension() == ".read"));
    ++file_count;
  }
  CHECK(file_count > 0);
}
