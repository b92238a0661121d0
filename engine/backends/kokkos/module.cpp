// The Kokkos device for formulas given as text. It is a separate module, so that the engine runs on systems without
// Kokkos.
#include "backends/kokkos/device.hpp"

extern "C" orthant::PortableDevice* orthant_open_device() {
  return new orthant::kokkos::Device<1, orthant::NoFunctor>({});
}
