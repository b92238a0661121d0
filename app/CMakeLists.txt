find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)

add_library(orthant_app_common STATIC common/signals.cpp)
target_include_directories(orthant_app_common PUBLIC .)
target_link_libraries(orthant_app_common PUBLIC Threads::Threads)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(orthant ${cli_sources})
target_link_libraries(orthant PRIVATE Orthant::Orthant orthant_app_common CLI11::CLI11 fmt::fmt)
orthant_optimize_for_build_time(orthant)

add_library(orthant_lattice_construction STATIC EXCLUDE_FROM_ALL tools/lattice_construction.cpp)
target_include_directories(orthant_lattice_construction PUBLIC .)
target_link_libraries(orthant_lattice_construction PUBLIC orthant_fft)
add_executable(orthant-lattice EXCLUDE_FROM_ALL tools/lattice_generator.cpp)
target_link_libraries(orthant-lattice PRIVATE orthant_lattice_construction)

if(SKBUILD OR (ORTHANT_TESTS AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread"))
  add_subdirectory(python)
endif()

if(ORTHANT_GUI)
  add_subdirectory(gui)
endif()
