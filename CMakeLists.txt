cmake_minimum_required(VERSION 3.25)
project(Orthant VERSION 0.2.0 LANGUAGES CXX)

option(ORTHANT_GUI "Build the desktop app" ${PROJECT_IS_TOP_LEVEL})
option(ORTHANT_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(ORTHANT_INSTALL "Install and package Orthant" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options($<$<CONFIG:>:-O2>)  # inside a project that has no build type
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH "$ORIGIN/../lib")
add_compile_options(-Wall -Wextra -Wshadow)
if(CMAKE_UNITY_BUILD)
  # g++ takes a source that a unity file includes for a header, where types of anonymous namespaces are suspect.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()

find_package(fmt REQUIRED)
find_package(OpenMP REQUIRED)

# The standard headers that most sources include, precompiled once for every target that calls orthant_use_pch().
file(CONFIGURE OUTPUT pch.cpp CONTENT "")
add_library(orthant_pch OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/pch.cpp)
target_link_libraries(orthant_pch PRIVATE fmt::fmt OpenMP::OpenMP_CXX)
target_precompile_headers(orthant_pch PRIVATE <algorithm> <atomic> <chrono> <cmath> <filesystem> <functional> <map>
  <memory> <mutex> <numeric> <optional> <set> <span> <string> <variant> <vector> <fmt/format.h>)
function(orthant_use_pch target)
  target_link_libraries(${target} PRIVATE fmt::fmt OpenMP::OpenMP_CXX)
  target_precompile_headers(${target} REUSE_FROM orthant_pch)
endfunction()

# For a target without numerical loops. A sanitizer multiplies the optimizer's work, so it is then turned off.
function(orthant_optimize_for_build_time target)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_compile_options(${target} PRIVATE -O0)
  else()
    target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
  endif()
endfunction()

include(engine/backends/kokkos/OrthantKokkos.cmake)

if(ORTHANT_INSTALL)
  add_subdirectory(engine)
  add_subdirectory(app)
  add_subdirectory(packaging)
else()
  add_subdirectory(engine EXCLUDE_FROM_ALL)
  add_subdirectory(app EXCLUDE_FROM_ALL)
endif()
if(ORTHANT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
