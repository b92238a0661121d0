// A stand-in for libnvrtc that compiles a kernel for the host, so that the stand-in driver can execute it. Its output
// is kHostModuleTag, the size of a shared object, and then that object.
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "host_module.hpp"

namespace {

constexpr int kCompilationFailed = 6;

struct Program {
  std::string source;
  std::string log = {};
  std::string binary = {};
};

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

int compile_program(Program& program) {
  std::string directory = std::filesystem::temp_directory_path() / "orthant-module-XXXXXX";
  if (mkdtemp(directory.data()) == nullptr) return kCompilationFailed;
  std::ofstream(directory + "/source.cu") << program.source;
  const int status = std::system(
      ("env -u LD_PRELOAD '" ORTHANT_HOST_COMPILER_SCRIPT "' '" + directory + "' 2>'" + directory + "/log'").c_str());
  program.log = read_file(directory + "/log");
  const std::string object = read_file(directory + "/module.so");
  const orthant::stub::HostModuleHeader header{orthant::stub::kHostModuleTag, object.size()};
  program.binary = std::string(reinterpret_cast<const char*>(&header), sizeof header) + object;
  std::filesystem::remove_all(directory);
  return status == 0 ? 0 : kCompilationFailed;
}

}  // namespace

// clang-format off
#define STUB(name, parameters, action) extern "C" int name parameters { action; return 0; }

STUB(nvrtcVersion, (int* major, int* minor), *major = 12; *minor = 99)  // No real version shares its cache entries.
STUB(nvrtcGetNumSupportedArchs, (int* count), *count = 1)
STUB(nvrtcGetSupportedArchs, (int* architectures), *architectures = 90)
STUB(nvrtcCreateProgram, (Program** program, const char* source, const char*, int, const char* const*, const char* const*), *program = new Program{source})
STUB(nvrtcDestroyProgram, (Program** program), delete *program)
STUB(nvrtcCompileProgram, (Program* program, int, const char* const*), return compile_program(*program))
STUB(nvrtcGetProgramLogSize, (Program* program, std::size_t* size), *size = program->log.size())
STUB(nvrtcGetProgramLog, (Program* program, char* log), program->log.copy(log, program->log.size()))
STUB(nvrtcGetPTXSize, (Program*, std::size_t* size), *size = 0)
STUB(nvrtcGetPTX, (Program*, char*), )
STUB(nvrtcGetCUBINSize, (Program* program, std::size_t* size), *size = program->binary.size())
STUB(nvrtcGetCUBIN, (Program* program, char* binary), program->binary.copy(binary, program->binary.size()))
// clang-format on
