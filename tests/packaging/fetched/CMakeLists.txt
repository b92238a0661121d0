# A project that takes Orthant in with FetchContent: from ORTHANT_URL, or from FETCHCONTENT_SOURCE_DIR_ORTHANT.
cmake_minimum_required(VERSION 3.25)
project(Fetching LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(Orthant GIT_REPOSITORY "${ORTHANT_URL}" GIT_TAG main)
FetchContent_MakeAvailable(Orthant)

add_executable(formula ${orthant_SOURCE_DIR}/examples/formula.cpp)
target_link_libraries(formula PRIVATE Orthant::Orthant)
