// The SYCL device for formulas given as text. It is a separate module, because it needs a different compiler.
#include "backends/sycl/device.hpp"

extern "C" orthant::PortableDevice* orthant_open_device() {
  return new orthant::oneapi::Device<1, orthant::NoFunctor>({}, orthant::oneapi::make_default_queue());
}
