# Defines Orthant::Kokkos if there is a Kokkos, whether from its own build or from Debian's Trilinos.
find_package(Kokkos QUIET OPTIONAL_COMPONENTS separable_compilation)
if(NOT Kokkos_FOUND OR TARGET Orthant::Kokkos)
  return()
endif()

add_library(Orthant::Kokkos INTERFACE IMPORTED)
if(NOT TARGET trilinos_kokkoscore)
  target_link_libraries(Orthant::Kokkos INTERFACE Kokkos::kokkos)
  set(ORTHANT_KOKKOS_LIBRARY $<TARGET_FILE:Kokkos::kokkoscore>)
else()
  target_include_directories(Orthant::Kokkos INTERFACE ${Kokkos_INCLUDE_DIRS})
  target_link_libraries(Orthant::Kokkos INTERFACE trilinos_kokkoscore)
  set(ORTHANT_KOKKOS_LIBRARY $<TARGET_FILE:trilinos_kokkoscore>)
endif()

# A Kokkos for GPUs needs its own compiler.
function(orthant_compile_with_kokkos target)
  target_compile_options(${target} PRIVATE -O3 -fno-math-errno -fno-trapping-math)
  if(Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP OR Kokkos_ENABLE_SYCL)
    kokkos_compilation(TARGET ${target})
  endif()
endfunction()
