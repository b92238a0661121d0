// Tests tables and signals as other programs write them. Each gives the clean file's values, or a refusal with its
// line.
#include "orthant/fft.hpp"
#include "problem/table.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

// Returns the knots' column and the column `name`, after checking that one can be interpolated over the other.
std::vector<std::vector<double>> read_columns(const std::string& text, const std::string& name) {
  const Table table("t.csv", text);
  const std::size_t column = table.find_column(name);
  std::ignore = table.get_interpolant(column, 1, Table::InterpolationMethod::kLinear, "t");
  return {table.get_values(0), table.get_values(column)};
}

std::vector<std::complex<double>> read_samples(const std::string& text) {
  const std::filesystem::path path = test::make_temporary_directory() / "s.csv";
  write_file(path, text);
  return read_signal(path).samples;
}

}  // namespace

TEST_CASE("row numbers, size lines and units do not change a table's values", "[problem]") {
  const auto [text, name] = GENERATE(table<std::string, std::string>({
      // pandas
      {",0,1\n0,0.1,1\n1,0.2,2\n2,0.3,3\n", "c2"},
      {"\t0\t1\n3\t0.1\t1\n5\t0.2\t2\n9\t0.3\t3\n", "c2"},
      {",2019,2020\n0,0.1,1\n1,0.2,2\n2,0.3,3\n", "c2"},
      {"Unnamed: 0,z,dv\n0,0.1,1\n1,0.2,2\n2,0.3,3\n", "dv"},
      {",Unnamed: 0.1,Unnamed: 0,0,1\n0,0,0,0.1,1\n1,1,1,0.2,2\n2,2,2,0.3,3\n", "c2"},
      {",,z,dv\n0,0,0.1,1\n0,1,0.2,2\n1,2,0.3,3\n", "dv"},
      {"     z  dv\n0  0.1   1\n1  0.2   2\n2  0.3   3", "dv"},
      // R and readr
      {"\"z\" \"dv\"\n\"1\" 0.1 1\n\"2\" 0.2 2\n\"3\" 0.3 3\n", "dv"},
      {"\"z\",\"dv\"\n\"2\",0.1,1\n\"5\",0.2,2\n\"7\",0.3,3\n", "c2"},
      {"\"1\" 0.1 1\n\"2\" 0.2 2\n\"3\" 0.3 3\n", "c2"},
      {"z\tdv\n1\t0.1\t1\n2\t0.2\t2\n3\t0.3\t3\n", "dv"},
      {"\"\" \"z\" \"dv\"\n\"1\" 0.1 1\n\"2\" 0.2 2\n\"3\" 0.3 3\n", "dv"},
      {"...1,z,dv\n1,0.1,1\n2,0.2,2\n3,0.3,3\n", "dv"},
      // NumPy
      {"# z,dv\n1.0e-01 1.0e+00\n2.0e-01 2.0e+00\n3.0e-01 3.0e+00\n# end\n", "dv"},
      {"# z dv\n0.1,1\n0.2,2\n0.3,3\n", "dv"},
      // Fortran
      {"           3\n  0.1D+00  0.1D+01\n  0.2D+00  0.2D+01\n  0.3D+00  0.3000+001\n", "c2"},
      {" 3\n z dv\n 0.1 1\n 0.2 2\n 0.3 3\n", "dv"},
      // Spreadsheets, instruments and text editors
      {"sep=;\r\n\"z\n(Mpc)\";dv;\r\n0,1;1;\r\n0,2;2;\r\n;;\r\n0,3;3;\r\n", "dv"},
      {"z,dv,notes\n0.1,1,\n0.2,2,\n0.3,3,\n", "dv"},
      {"Samples,3\nGain,2.5\nz,dv\n0.1,1\n0.2,2\n0.3,3\n", "dv"},
      {"z (Mpc) dv [Gpc^3 / sr]\n0.1 1\n0.2 2\n0.3 3\n", "dv"},
      {"mean z   dv\n--- ---\n0.1 1 # first\n\n0.2 2\n0.3 3\n", "dv"},
  }));
  CAPTURE(text);
  CHECK(read_columns(text, name) == std::vector<std::vector<double>>{{0.1, 0.2, 0.3}, {1, 2, 3}});
}

TEST_CASE("a first row of small integers is data if the rows below are formatted like it", "[problem]") {
  const std::string text =
      GENERATE("0,1\n0.5,1.5\n1,2\n", "0 1\n0.5 1.5\n1 2.5\n", "0;1\n1;3\n2;9\n", "Results of run 7\n0 1\n1 3\n2 9\n");
  CHECK(read_columns(text, "c2")[1].size() == 3);
  CHECK(read_samples("2\n5\n7\n").size() == 3);
}

TEST_CASE("an ambiguous or damaged table is refused with the line and the cause", "[problem]") {
  const auto [text, name, expected_message] = GENERATE(table<std::string, std::string, std::string>({
      {"0,1\n0.1,1\n0.2,2\n", "c2", "line 1 (0, 1) may be data or pandas' default column names"},
      {"0 1\n0.1 1\n0.2 2\n", "c2", "line 1 (0, 1) may be data or pandas' default column names"},
      {"0 1\n0.5 1.5\n0.75 2.5\n", "c2", "line 1 (0, 1) may be data or pandas' default column names"},
      {"3 2\n0.1 1\n0.2 2\n0.3 3\n", "c2", "line 1 (3, 2) may be data or the size of the table"},
      {"4\n0.1 1\n0.2 2\n0.3 3\n", "c2", "line 1 has 1 cells where the others have 2, and it is not the size"},
      {"z,2020\n0.1,1\n0.2,2\n", "c2", "line 1 (z, 2020) may be data or a header"},
      {",0.5,1.5\n0.1,1,2\n0.2,2,3\n", "c3", "line 1 (, 0.5, 1.5) may be data or a header"},
      {"z,dv\nMpc,1\n0.1,1\n0.2,2\n", "dv", "line 2 (Mpc, 1) may be data or a header"},
      {"z dv\n1 0.1 1\n2 0.2 2\n3 0.3 3\n", "c2", "line 1 may be a title, or a header"},
      {"z or redshift\n0.1 1\n0.2 2\n", "dv", "line 1 is not a header, since it does not have 2 names"},
      {"\"\",\"X\",\"z\",\"dv\"\n\"1\",1,0.1,1\n\"2\",2,0.2,2\n", "dv", "line 2, the first column counts the rows"},
      {"z,dv\n0.1,1\n0.2,2\nSum,3\n", "dv", "line 4 starts with 'Sum', which is not a number"},
      {"z,dv\n0.1,1,note\n0.2,2\n0.3,3\n", "dv", "line 2 has 3 cells"},
      {"0.1 1 5\n0.2 6\n0.3 3 7\n", "c2", "line 2 has 2 cells where the others have 3"},
      {"****** ******\n0.2 2\n0.3 3\n", "c2", "line 1 has '******'"},
      {"********\n 0.2 2.0\n 0.3 3.0\n", "c2", "line 1 has 1 cells"},
      {",0,1\n0,0.1,1\n,0,1\n1,0.2,2\n", "c2", "line 3 repeats the header"},
      {"z,dv\nErr:502,#DIV/0!\n0.2,2\n0.3,3\n", "dv", "line 2 has 'Err:502'"},
      {"\"z\n(Mpc)\",dv\n0.1,1\n0.2,?\n", "dv", "line 4 has '?'"},
  }));
  CAPTURE(text);
  CHECK_THROWS_WITH(read_columns(text, name), ORTHANT_CONTAINS(expected_message));
}

TEST_CASE("a labelled first row with a missing value is not taken for a header", "[problem]") {
  const Table table("t.csv", GENERATE("name,v\na,NA\nb,2\nc,3\n", "name,v\na,\nb,2\nc,3\n"));
  CHECK(table.get_row_count() == 3);
  CHECK_THROWS_WITH(table.get_values(1), ORTHANT_CONTAINS("line 2"));
}

TEST_CASE("row numbers and spacing do not change a signal", "[problem]") {
  const std::string text = GENERATE("v,Notes\n1.5,\n2.5,checked\n3.5,\n", ",Unnamed: 0,0\n0,0,1.5\n1,1,2.5\n2,2,3.5\n",
                                    ",0\n0,1.5\n1,2.5\n2,3.5\n", "\"x\"\n\"1\" 1.5\n\"2\" 2.5\n\"3\" 3.5\n",
                                    "v\r\r\n1.5\r\r\n2.5\r\r\n3.5\r\r\n", "\n# v\n\n1.5\n2.5\n3.5\n\n\n",
                                    "3\n1.5 0.0\n2.5 0.0\n3.5 0.0\n", "re,im\n1.5,0\n\n2.5,0\n3.5,0\n");
  CAPTURE(text);
  CHECK(read_samples(text) == std::vector<std::complex<double>>{1.5, 2.5, 3.5});
}

TEST_CASE("a signal with a missing sample or an ambiguous row is refused with the line", "[problem]") {
  const auto [text, expected_message] = GENERATE(table<std::string, std::string>({
      {"v\n1.5\n\n3.5\n4.5\n", "line 3 is blank"},
      {"v\n\n2.5\n3.5\n", "line 2 is blank"},
      {"re,im\n1.5,0\n,\n3.5,0\n", "line 3 has no values"},
      {"re,im\n1.5,0\n2.5,0\n,\n", "line 4 has no values"},
      {"re,im\n1.5,\n2.5,\n", "line 2 has no value"},
      {"None\n2.5\n3.5\n", "line 1 has 'None'"},
      {"1.5x\n2.5\n3.5\n", "line 1: '1.5x' may be a header or a mistyped number"},
      {"0\n1.5\n2.5\n", "line 1 (0) may be data or pandas' default column names"},
      {"2\n1.5\n2.5\n", "line 1 (2) may be data or the size of the table"},
      {"0 1.5\n1 2.5\n2 3.5\n3 4.5\n", "line 1, the first column increases uniformly"},
      {"(1.5+0j)\n(2.5+0j)\n", "line 2 is '(2.5+0j)'"},
  }));
  CAPTURE(text);
  CHECK_THROWS_WITH(read_samples(text), ORTHANT_CONTAINS(expected_message));
}
