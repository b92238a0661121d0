// Checks of special functions, tables, loops, multiple integrands, histograms, events and checkpoints. Every back end
// must pass them.
#pragma once

#include <string>
#include <vector>

namespace orthant::test {

// Returns one call expression for each function of the formula language except sum and prod. Each call uses the
// shortest prefix of `arguments` that the function accepts.
std::vector<std::string> make_calls_to_all_functions(const std::vector<std::string>& arguments);

void check_special_functions(const std::string& backend);
void check_tables_and_loops(const std::string& backend);
void check_multiple_integrands(const std::string& backend);
void check_histograms_and_events(const std::string& backend);
void check_checkpoint_resume(const std::string& backend);

}  // namespace orthant::test
