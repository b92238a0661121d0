// Tests that process-wide settings of a host program do not affect how a problem is read.
#include <muParser.h>

#include "orthant/integrate.hpp"
#include "support/catch.hpp"

using namespace orthant;

TEST_CASE("a host program's muParser separators do not affect formulas", "[problem]") {
  mu::Parser host_parser;
  const std::shared_ptr<void> locale_guard(nullptr, [&](void*) { host_parser.ResetLocale(); });
  host_parser.SetArgSep(';');
  host_parser.SetDecSep(',');
  host_parser.SetThousandsSep('.');
  CHECK_THAT(integrate({"max(x,1.5)", {"x=0:1"}}).value.value(), WithinRel(1.5, 1e-12));
  host_parser.SetExpr("max(0,25;0,125)");
  CHECK(host_parser.Eval() == 0.25);
}
