find_package(Boost CONFIG REQUIRED)
find_package(Catch2 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(fftw REQUIRED IMPORTED_TARGET fftw3l)

add_library(orthant_test_support STATIC support/families.cpp support/problem_generator.cpp support/suite.cpp)
target_include_directories(orthant_test_support PUBLIC .)
target_link_libraries(orthant_test_support PUBLIC orthant_dynamics Catch2::Catch2)
orthant_optimize_for_build_time(orthant_test_support)
target_compile_definitions(orthant_test_support PUBLIC ORTHANT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB sources CONFIGURE_DEPENDS
  diagnosis/*.cpp notation/*.cpp frontend/*.cpp expression/*.cpp problem/*.cpp backends/*.cpp primitives/*.cpp analysis/*.cpp methods/*.cpp strategy/*.cpp
  run/*.cpp report/*.cpp fft/*.cpp dynamics/*.cpp compatibility/*.cpp stress/*.cpp cli/*.cpp tools/*.cpp)
add_executable(orthant-tests support/larger.cpp fuzz/readers.cpp fuzz/regression_corpus_test.cpp ${sources})
target_link_libraries(orthant-tests PRIVATE orthant_test_support orthant_lattice_construction Catch2::Catch2WithMain PkgConfig::fftw)
target_compile_definitions(orthant-tests PRIVATE ORTHANT_PROGRAM="$<TARGET_FILE:orthant>")
orthant_optimize_for_build_time(orthant-tests)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_compile_definitions(orthant-tests PRIVATE ORTHANT_SANITIZED)
endif()
target_precompile_headers(orthant-tests PRIVATE support/catch.hpp <filesystem> <functional> <map> <fmt/format.h>)
add_library(orthant_stub_driver SHARED backends/stub/cuda_driver.cpp backends/stub/execute_grid.cpp)
set_target_properties(orthant_stub_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stub)
add_library(orthant_stub_compiler SHARED backends/stub/nvrtc.cpp)
set_target_properties(orthant_stub_compiler PROPERTIES
  OUTPUT_NAME nvrtc SOVERSION 12 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stub/toolkit/lib)
target_compile_definitions(orthant_stub_compiler PRIVATE
  ORTHANT_HOST_COMPILER_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/backends/stub/compile-for-host")
# The sanitizers follow neither coroutines nor calls through the C ABI with other types for the handles.
foreach(stub orthant_stub_driver orthant_stub_compiler)
  target_compile_options(${stub} PRIVATE -fno-sanitize=all
    $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize-coverage=inline-8bit-counters,pc-table>)
endforeach()
add_dependencies(orthant-tests orthant orthant_modules orthant_stub_driver orthant_stub_compiler)
if(TARGET Orthant::Kokkos)
  add_executable(orthant-functor-tests functors/functor_test.cpp)
  target_link_libraries(orthant-functor-tests PRIVATE orthant_test_support Catch2::Catch2WithMain Orthant::Functors Orthant::Kokkos)
  orthant_compile_with_kokkos(orthant-functor-tests)
  add_test(NAME functors COMMAND orthant-functor-tests)
  set_tests_properties(functors PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
endif()

foreach(group import formula problem backends host stub cuda gpu fft analysis soundness methods single structure concentrated oscillation suites calibration larger checkpoint run diagnosis report flow nbody cascade interruption stress cli manual ranks)
  add_test(NAME ${group} COMMAND orthant-tests "[${group}]")
  set_tests_properties(${group} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 900
    ENVIRONMENT "XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache;OMP_WAIT_POLICY=passive")
endforeach()
foreach(backend cuda kokkos sycl)
  add_test(NAME conformance-${backend} COMMAND orthant-tests "[conformance]")
  set_tests_properties(conformance-${backend} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 900
    ENVIRONMENT "ORTHANT_TEST_BACKEND=${backend};XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache;OMP_WAIT_POLICY=passive")
endforeach()
# The CUDA kernels, compiled for the host and executed by the stand-in driver as a small GPU.
set(emulation LD_PRELOAD=$<TARGET_FILE:orthant_stub_driver> ASAN_OPTIONS=verify_asan_link_order=0
  CUDA_HOME=${PROJECT_BINARY_DIR}/stub/toolkit ORTHANT_STUB_MULTIPROCESSORS=1 ORTHANT_STUB_FP64_RATIO=32
  ORTHANT_TEST_BACKEND=cuda XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache OMP_WAIT_POLICY=passive)
add_test(NAME conformance-emulated COMMAND orthant-tests "[conformance],[kernels]")
set_tests_properties(conformance-emulated PROPERTIES TIMEOUT 900 ENVIRONMENT "${emulation};ORTHANT_CUDA_KERNELS=interpreted")
add_test(NAME dynamics-cuda COMMAND orthant-tests "[fft],[flow],[nbody],[cascade],[random],[interruption]")
set_tests_properties(dynamics-cuda PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 900
  ENVIRONMENT "ORTHANT_TEST_BACKEND=cuda;XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache")
foreach(set generic avx2)
  add_test(NAME backends-${set} COMMAND orthant-tests "[backends],[fft],[nbody]")
  set_tests_properties(backends-${set} PROPERTIES ENVIRONMENT "ORTHANT_SIMD=${set};OMP_WAIT_POLICY=passive")
endforeach()

if(TARGET orthant_python)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -B -m pytest -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES TIMEOUT 900 ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PYTHONDONTWRITEBYTECODE=1;XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache;OMP_WAIT_POLICY=passive")
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
    # The interpreter is not sanitized. The runtime must be loaded first, with the library whose exceptions it intercepts.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
      OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    set_property(TEST python APPEND PROPERTY ENVIRONMENT "LD_PRELOAD=${runtime}:libstdc++.so.6" ASAN_OPTIONS=detect_leaks=0)
  endif()
endif()

set_tests_properties(manual PROPERTIES RESOURCE_LOCK display)
set_tests_properties(gpu PROPERTIES RUN_SERIAL ON)  # it fills the card

# It needs the preset sanitize.
add_executable(orthant-fuzzer EXCLUDE_FROM_ALL fuzz/checkpoint_mutator.cpp fuzz/main.cpp fuzz/readers.cpp)
target_include_directories(orthant-fuzzer PRIVATE .)
target_link_libraries(orthant-fuzzer PRIVATE orthant_dynamics -fsanitize=fuzzer)

# The examples are built as a user would build them: against an installed copy.
set(installed ${CMAKE_CURRENT_BINARY_DIR}/installed)
add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${installed})
add_test(NAME examples COMMAND ${CMAKE_CTEST_COMMAND}
  --build-and-test ${PROJECT_SOURCE_DIR}/examples ${CMAKE_CURRENT_BINARY_DIR}/examples --build-generator ${CMAKE_GENERATOR}
  --build-options -DCMAKE_PREFIX_PATH=${installed} -DKokkos_DIR=${Kokkos_DIR}
  -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}"
  --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure)
set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
add_test(NAME installed-program COMMAND ${installed}/bin/orthant integrate
  ${installed}/share/doc/orthant/resources/examples/cluster-counts.toml)
set_tests_properties(examples installed-program PROPERTIES FIXTURES_REQUIRED installed)
# Building it would compile the engine again, so this checks only that it configures.
add_test(NAME fetched COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_SOURCE_DIR}/packaging/fetched -B fetched -G ${CMAKE_GENERATOR}
  -DFETCHCONTENT_SOURCE_DIR_ORTHANT=${PROJECT_SOURCE_DIR} -DORTHANT_URL=${PROJECT_SOURCE_DIR})

# So that the linter finds their flags.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp)
list(FILTER examples EXCLUDE REGEX sycl_functor)
add_library(orthant_examples OBJECT EXCLUDE_FROM_ALL ${examples})
set_target_properties(orthant_examples PROPERTIES UNITY_BUILD OFF)  # each has a main()
target_link_libraries(orthant_examples PRIVATE Orthant::Orthant Orthant::Functors $<TARGET_NAME_IF_EXISTS:Orthant::Kokkos>)

add_subdirectory(bench)
if(ORTHANT_GUI)
  add_subdirectory(gui)
endif()
