# What is installed beside the library, and the Debian package of it all.
include(GNUInstallDirs)

set(programs orthant)
if(ORTHANT_GUI)
  list(APPEND programs orthant-gui)
  install(FILES orthant.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
  install(FILES ../resources/orthant.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
  install(FILES orthant-gui.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
set_target_properties(${programs} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS ${programs})
install(FILES orthant.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

# In the checkout's layout, so that the pages' links hold.
set(manual ${CMAKE_INSTALL_DATADIR}/doc/orthant)
install(FILES ../README.md ../CHANGELOG.md DESTINATION ${manual})
install(DIRECTORY ../docs ../examples DESTINATION ${manual})
install(DIRECTORY ../resources/examples DESTINATION ${manual}/resources)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME orthant)
set(CPACK_PACKAGE_CONTACT "The Orthant project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Explorer, command line and library for integrals of many variables")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "It integrates typed formulas on the CPU or an NVIDIA GPU, shows the method at work,
and carries an FFT and three simulations.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(ORTHANT_GUI)
  # These are loaded at run time, so the binaries do not name them.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "qt6-qpa-plugins, qt6-wayland, libgl1-mesa-dri, fonts-dejavu-core")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ffmpeg, fonts-stix")
endif()
include(CPack)
