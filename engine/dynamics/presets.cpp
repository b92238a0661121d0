// The parameters of each system, and the presets that give them values.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/name_suggestions.hpp"
#include "dynamics/values.hpp"

namespace orthant {
namespace {

using enum SimulationParameter::Kind;

const std::vector<SimulationParameter> kGuidingCenterParameters = {
    {"k", "0.5", "the perturbation's wave number", kNumber, 1e-6, 1e6},
    {"epsilon", "1e-6", "the perturbation's amplitude", kNumber, -1e6, 1e6},
    {"density", "sin(y) + epsilon*cos(k*x)", "the initial density, as a formula of x, y, z and the numeric settings",
     kFormula},
    {"nx", "64", "the number of nodes along x", kCount, 4, 65536},
    {"ny", "64", "the number of nodes along y", kCount, 4, 65536},
    {"nz", "1", "the number of nodes along z; 1 for two dimensions", kCount, 1, 65536},
    {"lx", "2*pi/k", "the period along x", kNumber, 1e-30, 1e30},
    {"ly", "2*pi", "the period along y", kNumber, 1e-30, 1e30},
    {"lz", "2*pi", "the period along z", kNumber, 1e-30, 1e30},
    {"bx", "0", "the x component of the magnetic field's direction", kNumber, -1e30, 1e30},
    {"by", "0", "the y component of the magnetic field's direction", kNumber, -1e30, 1e30},
    {"bz", "1", "the z component of the magnetic field's direction", kNumber, -1e30, 1e30},
    {"v_parallel", "0", "the speed along the field", kNumber, -1e30, 1e30},
    {"dt", "0.1", "the maximum time step", kNumber, 1e-30, 1e30},
    {"time", "53", "the duration of the run", kNumber, 0, 1e30},
    {"fit_from", "20", "the start time of the growth-rate fit", kNumber, 0, 1e30},
    {"fit_to", "35", "the end time of the growth-rate fit", kNumber, 0, 1e30}};

const std::vector<SimulationParameter> kNBodyParameters = {
    {"bodies", "4096", "the number of bodies; their masses sum to 1", kCount, 2, 1 << 26},
    {"steps", "200", "the number of time steps", kCount, 0, 1e9},
    {"dt", "0.01", "the time step", kNumber, 1e-12, 1e12},
    {"softening", "0.02", "the Plummer softening length", kNumber, 0, 1e6},
    {"precision",
     "single",
     "the floating-point precision of the bodies and forces",
     kChoice,
     0,
     0,
     {"single", "double"}},
    {"tile", "512", "the number of sources that a GPU block holds in shared memory", kCount, 1, 1e9},
    {"block", "128", "the number of threads per GPU block", kCount, 1, 1e9}};

const std::vector<SimulationParameter> kCloudParameters = {
    {"density", "exp(-(x^2 + y^2 + (4*z)^2)/2)",
     "the density of the bodies, as a formula of x, y, z and the numeric settings", kFormula},
    {"extent", "5", "the bodies are sampled between -extent and extent on each axis", kNumber, 1e-6, 1e6},
    {"virial", "0.3", "the initial virial ratio -2K/W: 0 is at rest, and 1 is equilibrium", kNumber, 0, 100}};

const std::vector<SimulationParameter> kCascadeParameters = {
    {"t_left", "0.4", "the temperature at x < 0, in GeV", kNumber, 1e-6, 1e6},
    {"t_right", "0.2", "the temperature at x > 0, in GeV", kNumber, 1e-6, 1e6},
    {"sigma", "200", "the cross section, in GeV⁻²", kNumber, 0, 1e9, {}, true},
    {"particles", "450000", "the number of test particles", kCount, 2, 2e9},
    {"length", "8", "the box size along x, in fm", kNumber, 1e-6, 1e6},
    {"width", "1", "the box size along y and z, in fm", kNumber, 1e-6, 1e6},
    {"cell", "0.02", "a cell's length along x, in fm", kNumber, 1e-9, 1e6},
    {"across", "0", "the number of cells along each of y and z; 0 is automatic", kCount, 0, 30000},
    {"dt", "0.02", "the maximum time step, in fm/c; 0 is automatic", kNumber, 0, 1e6},
    {"time", "3.2", "the duration of the run, in fm/c", kNumber, 0, 1e9},
    {"densities",
     "thermal",
     "the initial densities: thermal on each side, or both equal to the left side's",
     kChoice,
     0,
     0,
     {"thermal", "equal"}},
    {"energies",
     "thermal",
     "the initial energy distribution: equilibrium, or that of the BKW solution",
     kChoice,
     0,
     0,
     {"thermal", "bkw"}},
    {"position", "", "a density of x, y and z to sample the positions from", kFormula},
    {"momentum", "", "a density of px, py and pz to sample the momenta from", kFormula}};

struct ParameterLabel {
  std::string_view system;  // Empty if the label applies to every system.
  std::string_view name;
  std::string_view label;
  std::string_view unit = {};
};

// The guiding-centre and N-body systems are dimensionless. The first matching entry applies.
constexpr std::array<ParameterLabel, 39> kParameterLabels = {{{"cascade", "dt", "Time step", "fm/c"},
                                                              {"cascade", "time", "Duration", "fm/c"},
                                                              {"", "dt", "Time step"},
                                                              {"", "time", "Duration"},
                                                              {"", "k", "Wave number k"},
                                                              {"", "epsilon", "Amplitude epsilon"},
                                                              {"", "density", "Initial density"},
                                                              {"", "nx", "Nodes along x"},
                                                              {"", "ny", "Nodes along y"},
                                                              {"", "nz", "Nodes along z"},
                                                              {"", "lx", "Period along x"},
                                                              {"", "ly", "Period along y"},
                                                              {"", "lz", "Period along z"},
                                                              {"", "bx", "Magnetic field, x"},
                                                              {"", "by", "Magnetic field, y"},
                                                              {"", "bz", "Magnetic field, z"},
                                                              {"", "v_parallel", "Speed along the field"},
                                                              {"", "fit_from", "Fit growth from time"},
                                                              {"", "fit_to", "Fit growth until time"},
                                                              {"", "steps", "Time steps"},
                                                              {"", "softening", "Softening length"},
                                                              {"", "tile", "GPU tile size", "bodies"},
                                                              {"", "block", "GPU block size", "threads"},
                                                              {"", "extent", "Half-width of the cloud"},
                                                              {"", "virial", "Virial ratio"},
                                                              {"", "t_left", "Left temperature", "GeV"},
                                                              {"", "t_right", "Right temperature", "GeV"},
                                                              {"", "sigma", "Cross section", "GeV⁻²"},
                                                              {"", "particles", "Test particles"},
                                                              {"", "length", "Box length", "fm"},
                                                              {"", "width", "Box width", "fm"},
                                                              {"", "cell", "Cell length", "fm"},
                                                              {"", "across", "Cells across"},
                                                              {"", "densities", "Initial densities"},
                                                              {"", "energies", "Initial energies"},
                                                              {"", "position", "Density of positions"},
                                                              {"", "momentum", "Density of momenta"},
                                                              {"", "bodies", "Bodies"},
                                                              {"", "precision", "Precision"}}};

void assign_label(std::string_view system, SimulationParameter& parameter) {
  const auto* entry = std::ranges::find_if(kParameterLabels, [&](const ParameterLabel& candidate) {
    return candidate.name == parameter.name && (candidate.system.empty() || candidate.system == system);
  });
  parameter.label = entry != kParameterLabels.end() ? entry->label : parameter.name;
  parameter.unit = entry != kParameterLabels.end() ? entry->unit : "";
}

Preset make_preset(std::string system, std::vector<SimulationParameter> parameters, std::string name, std::string note,
                   const std::map<std::string, std::string>& overrides) {
  for (SimulationParameter& parameter : parameters) {
    if (const auto match = overrides.find(parameter.name); match != overrides.end()) parameter.value = match->second;
    assign_label(system, parameter);
  }
  return {std::move(system), std::move(name), std::move(note), std::move(parameters)};
}

std::vector<SimulationParameter> make_few_body_parameters(int body_count) {
  std::vector<SimulationParameter> parameters = kNBodyParameters;
  parameters[0] = {"bodies", std::to_string(body_count), "the number of bodies",
                   kCount,   1.0 * body_count,           1.0 * body_count};
  return parameters;
}

std::vector<Preset> make_presets() {
  const auto make_guiding_center_preset = std::bind_front(make_preset, "guiding-center", kGuidingCenterParameters);
  const auto make_cascade_preset = std::bind_front(make_preset, "cascade", kCascadeParameters);
  std::vector<SimulationParameter> cloud_parameters = kCloudParameters;
  cloud_parameters.insert(cloud_parameters.end(), kNBodyParameters.begin(), kNBodyParameters.end());
  using Overrides = std::map<std::string, std::string>;
  return {
      make_guiding_center_preset(
          "kelvin-helmholtz",
          "A small wave on a shear flow grows at the rate of Rayleigh's equation, and then rolls up.", Overrides{}),
      make_guiding_center_preset("kelvin-helmholtz-walls",
                                 "The instability between walls at y = 0 and 2π, modelled by a mirror image.",
                                 Overrides{{"density", "sin(y) + epsilon*sin(y/2)*cos(k*x)"},
                                           {"ny", "128"},
                                           {"ly", "4*pi"},
                                           {"time", "115"},
                                           {"fit_from", "30"},
                                           {"fit_to", "60"}}),
      make_guiding_center_preset(
          "vortices", "A larger wave rolls up into vortices. Filaments finer than the grid then dissipate enstrophy.",
          Overrides{{"epsilon", "0.015"},
                    {"nx", "256"},
                    {"ny", "256"},
                    {"dt", "0.05"},
                    {"time", "50"},
                    {"fit_from", "0"},
                    {"fit_to", "0"}}),
      make_guiding_center_preset(
          "drift-3d", "The instability in three dimensions, with the field and the wave both oblique to the grid.",
          Overrides{{"density", "sin(y) + epsilon*cos(k*(0.6*x + 0.8*z))"},
                    {"nx", "16"},
                    {"ny", "32"},
                    {"nz", "16"},
                    {"lx", "2*pi/(0.6*k)"},
                    {"lz", "2*pi/(0.8*k)"},
                    {"bx", "-0.6"},
                    {"bz", "0.8"},
                    {"dt", "0.2"},
                    {"time", "52"}}),
      make_guiding_center_preset("translation-3d",
                                 "A density that is invariant under its drift is translated along the field.",
                                 Overrides{{"density", "sin(x) + sin(y) + sin(z)"},
                                           {"nx", "32"},
                                           {"ny", "32"},
                                           {"nz", "32"},
                                           {"lx", "2*pi"},
                                           {"bx", "1"},
                                           {"by", "2"},
                                           {"bz", "2"},
                                           {"v_parallel", "1"},
                                           {"dt", "0.05"},
                                           {"time", "1"},
                                           {"fit_from", "0"},
                                           {"fit_to", "0"}}),
      make_preset("nbody", kNBodyParameters, "plummer",
                  "A star cluster in equilibrium keeps its shape and its virial ratio.", {}),
      make_preset("nbody", make_few_body_parameters(3), "figure-eight",
                  "Three equal masses follow a figure-eight orbit for one period.",
                  {{"steps", "1000"}, {"dt", "6.32591398/max(steps, 1)"}, {"softening", "0"}, {"precision", "double"}}),
      make_preset("nbody", make_few_body_parameters(2), "kepler",
                  "Two equal masses complete one elliptical orbit of eccentricity 1/2.",
                  {{"steps", "1000"}, {"dt", "2*pi/max(steps, 1)"}, {"softening", "0"}, {"precision", "double"}}),
      make_preset("nbody", kNBodyParameters, "collision", "Two clusters pass through each other, and merge.",
                  {{"steps", "1000"}, {"dt", "0.04"}, {"softening", "0.1"}}),
      make_preset("nbody", cloud_parameters, "cloud", "The integrator samples the bodies from a user-defined density.",
                  {{"steps", "600"}, {"dt", "0.02"}, {"softening", "0.1"}}),
      make_cascade_preset("riemann",
                          "Hot gluons meet cold ones. A large cross section gives the shock of an ideal fluid.",
                          Overrides{}),
      make_cascade_preset("cuba-box",
                          "The Riemann problem in a cube of 32 fm, with a cross section at which the gas is viscous.",
                          Overrides{{"sigma", "10"},
                                    {"particles", "1e6"},
                                    {"length", "32"},
                                    {"width", "32"},
                                    {"cell", "0.16"},
                                    {"dt", "0.1"},
                                    {"time", "12"}}),
      make_cascade_preset("relaxation", "A uniform gas relaxes to equilibrium, following the exact BKW solution.",
                          Overrides{{"t_right", "t_left"},
                                    {"sigma", "10"},
                                    {"particles", "1e6"},
                                    {"length", "2"},
                                    {"width", "2"},
                                    {"dt", "0"},
                                    {"time", "0.57057"},
                                    {"energies", "bkw"}})};
}

// Lookup ignores case, hyphens, underscores and spaces, and accepts both "centre" and "center".
std::string make_lookup_key(std::string_view raw_name) {
  std::string key = dynamics::normalize_name(raw_name);
  std::erase_if(key, [](char c) { return c == '-' || c == '_' || c == ' '; });
  return key == "guidingcentre" ? "guidingcenter" : key;
}

}  // namespace

const std::vector<Preset>& list_presets() {
  static const std::vector<Preset> all_presets = make_presets();
  return all_presets;
}

const Preset& find_preset(std::string_view system, std::string_view name) {
  std::vector<std::string> systems;
  std::vector<std::string> names;
  for (const Preset& preset : list_presets()) {
    if (systems.empty() || systems.back() != preset.system) systems.push_back(preset.system);
    if (make_lookup_key(preset.system) != make_lookup_key(system)) continue;
    if (name.empty() || make_lookup_key(preset.name) == make_lookup_key(name)) return preset;
    names.push_back(preset.name);
  }
  const std::string_view unknown_name = names.empty() ? system : name;
  const std::vector<std::string>& valid_names = names.empty() ? systems : names;
  throw InputError(fmt::format("unknown {} '{}'; {}choose from {}", names.empty() ? "system" : "preset", unknown_name,
                               format_name_suggestion(unknown_name, valid_names), fmt::join(valid_names, ", ")));
}

}  // namespace orthant
