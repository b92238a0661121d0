find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets OpenGLWidgets PrintSupport)
find_library(QCUSTOMPLOT_LIBRARY NAMES QCustomPlotQt6 qcustomplot-qt6 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(orthant_gui STATIC ${sources})
set_target_properties(orthant_gui PROPERTIES AUTOMOC ON UNITY_BUILD_BATCH_SIZE 27)
target_include_directories(orthant_gui PUBLIC .)
target_precompile_headers(orthant_gui PRIVATE <QApplication> <QBoxLayout> <QComboBox> <QEvent> <QFileDialog> <QJsonObject>
  <QLabel> <QLineEdit> <QMainWindow> <QMouseEvent> <QPainter> <QRegularExpression> <QTimer> <QWidget> <filesystem>
  <functional> <future> <span>)
orthant_optimize_for_build_time(orthant_gui)
target_compile_definitions(orthant_gui PUBLIC QCUSTOMPLOT_USE_LIBRARY)
target_link_libraries(orthant_gui PUBLIC
  Orthant::Orthant orthant_app_common Qt6::Widgets Qt6::OpenGLWidgets Qt6::PrintSupport ${QCUSTOMPLOT_LIBRARY})

file(GLOB bundled CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/shaders/* ${PROJECT_SOURCE_DIR}/resources/examples/*
  ${PROJECT_SOURCE_DIR}/resources/gallery.json ${PROJECT_SOURCE_DIR}/resources/figure_script.py)
qt_add_resources(orthant_gui bundled PREFIX / BASE ${PROJECT_SOURCE_DIR} FILES ${bundled})

add_executable(orthant-gui main.cpp)
target_link_libraries(orthant-gui PRIVATE orthant_gui)
orthant_optimize_for_build_time(orthant-gui)
