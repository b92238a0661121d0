# Optional modules. They are loaded at run time, beside the library or in the programs' ../lib.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(engine ${PROJECT_SOURCE_DIR}/engine)

function(orthant_module name)
  add_library(orthant-${name} MODULE ${name}/module.cpp)
  target_include_directories(orthant-${name} PRIVATE ${engine} ${engine}/include)
  target_link_libraries(orthant-${name} PRIVATE ${ARGN})
  set_target_properties(orthant-${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON UNITY_BUILD OFF)
  add_dependencies(orthant_modules orthant-${name})
  install(TARGETS orthant-${name} LIBRARY DESTINATION lib COMPONENT library)
endfunction()

add_custom_target(orthant_modules ALL)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  orthant_module(mpi MPI::MPI_CXX)
endif()

if(TARGET Orthant::Kokkos)
  orthant_module(kokkos Orthant::Kokkos)
  orthant_compile_with_kokkos(orthant-kokkos)
endif()

# One file for another compiler, so it is a command and not a target.
find_program(ORTHANT_SYCL_COMPILER icpx DOC "A SYCL compiler, to build the sycl module")
set(ORTHANT_SYCL_FLAGS "-fsycl;-fsycl-device-code-split=per_kernel;-fp-model=precise" CACHE STRING "For that compiler")
if(ORTHANT_SYCL_COMPILER)
  set(module ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/liborthant-sycl.so)
  cmake_path(GET ORTHANT_SYCL_COMPILER PARENT_PATH compiler_directory)
  file(GLOB headers ${engine}/kernels/*.h ${engine}/backends/portable/device.hpp ${engine}/backends/sycl/*.hpp)
  add_custom_command(OUTPUT ${module} DEPENDS sycl/module.cpp ${headers} VERBATIM COMMAND_EXPAND_LISTS
    COMMAND ${ORTHANT_SYCL_COMPILER} ${ORTHANT_SYCL_FLAGS} -std=c++20 -O2 -Wall -Wextra -fPIC -shared -I${engine}
      -I${engine}/include ${CMAKE_CURRENT_SOURCE_DIR}/sycl/module.cpp -Wl,-rpath,${compiler_directory}/../lib -o ${module})
  add_custom_target(orthant-sycl DEPENDS ${module})
  add_dependencies(orthant_modules orthant-sycl)
  install(FILES ${module} DESTINATION lib COMPONENT library)
endif()
