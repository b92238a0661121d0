find_package(Qt6 REQUIRED COMPONENTS Test Widgets)
find_program(XVFB_RUN xvfb-run REQUIRED)

add_executable(orthant-gui-tests main.cpp editing_test.cpp files_test.cpp playback_test.cpp simulations_test.cpp
  views_test.cpp workbench_test.cpp)
set_target_properties(orthant-gui-tests PROPERTIES AUTOMOC ON)
target_link_libraries(orthant-gui-tests PRIVATE orthant_gui Qt6::Test)
target_compile_definitions(orthant-gui-tests PRIVATE ORTHANT_GUI_PROGRAM="$<TARGET_FILE:orthant-gui>")
add_dependencies(orthant-gui-tests orthant-gui)

add_executable(orthant-document-tests document_test.cpp)
set_target_properties(orthant-document-tests PROPERTIES AUTOMOC ON)
target_link_libraries(orthant-document-tests PRIVATE orthant_gui Qt6::Test)
add_test(NAME gui-document COMMAND orthant-document-tests)

add_executable(orthant-run-table-tests run_table_test.cpp)
set_target_properties(orthant-run-table-tests PROPERTIES AUTOMOC ON)
target_link_libraries(orthant-run-table-tests PRIVATE orthant_gui Qt6::Test)
add_test(NAME gui-run-table COMMAND orthant-run-table-tests)

foreach(target orthant-gui-tests orthant-document-tests orthant-run-table-tests)
  orthant_optimize_for_build_time(${target})
endforeach()

add_executable(orthant-gui-bench EXCLUDE_FROM_ALL benchmark.cpp)
target_link_libraries(orthant-gui-bench PRIVATE orthant_gui Qt6::Test fmt::fmt)

foreach(group editing views playback simulations files workbench)
  add_test(NAME gui-${group} COMMAND ${XVFB_RUN} -a -s "-screen 0 1400x900x24" $<TARGET_FILE:orthant-gui-tests> ${group})
  set_tests_properties(gui-${group} PROPERTIES TIMEOUT 900 RESOURCE_LOCK display
    ENVIRONMENT "QT_QPA_PLATFORM=xcb;ASAN_OPTIONS=detect_leaks=0;HOME=${CMAKE_CURRENT_BINARY_DIR}/home")
endforeach()

# The tests that check the pixels of the three OpenGL views.
add_test(NAME gui-wayland COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/weston-run $<TARGET_FILE:orthant-gui-tests> views
  linesAreDenserAtPeak detectedModeIsMarked volumeViewRendersPeakAtItsPositionAndOrbits)
set_tests_properties(gui-wayland PROPERTIES TIMEOUT 900
  ENVIRONMENT "ASAN_OPTIONS=detect_leaks=0;HOME=${CMAKE_CURRENT_BINARY_DIR}/home")
