include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gemmsmith)
install(TARGETS gemmsmith EXPORT gemmsmith)
install(DIRECTORY include/gemmsmith TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT gemmsmith NAMESPACE gemmsmith:: FILE gemmsmithConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(gemmsmithConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/gemmsmithConfigVersion.cmake DESTINATION ${package_dir})

# Relative to the .pc file, so that it holds under any --prefix.
file(RELATIVE_PATH pc_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gemmsmith.pc.in gemmsmith.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gemmsmith.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
