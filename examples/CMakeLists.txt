# Programs that use the installed library: cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(OrthantExamples LANGUAGES CXX)

find_package(Orthant 0.1 REQUIRED)

enable_testing()
foreach(name formula callable batch device_function asynchronous fft simulate)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Orthant::Orthant)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# Kokkos::kokkos serves as well as Orthant::Kokkos, which also finds Debian's.
include(${Orthant_DIR}/OrthantKokkos.cmake)
if(TARGET Orthant::Kokkos)
  add_executable(kokkos_functor kokkos_functor.cpp)
  target_link_libraries(kokkos_functor PRIVATE Orthant::Orthant Orthant::Functors Orthant::Kokkos)
  orthant_compile_with_kokkos(kokkos_functor)
  add_test(NAME kokkos_functor COMMAND kokkos_functor)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "IntelLLVM")
  add_executable(sycl_functor sycl_functor.cpp)
  target_link_libraries(sycl_functor PRIVATE Orthant::Orthant Orthant::Functors)
  target_compile_options(sycl_functor PRIVATE -fsycl -fsycl-device-code-split=per_kernel -fp-model=precise)
  target_link_options(sycl_functor PRIVATE -fsycl -fsycl-device-code-split=per_kernel)
  add_test(NAME sycl_functor COMMAND sycl_functor)
endif()
