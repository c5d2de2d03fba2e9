# `cpack`, in the build folder, makes a .deb of what `cmake --install` gives.
set(CPACK_GENERATOR DEB)
# Without the component `mpi`, which would make every user install MPI.
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ${PROJECT_NAME} Unspecified /)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The gemmsmith authors")
set(CPACK_PACKAGE_DESCRIPTION
  "The gemmsmith command, the shared library, its C and C++ headers, and the drop-in libraries.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# Every driver provides opencl-icd. PoCL works on any machine, so it is the one that apt should pick.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS mesa-opencl-icd)

include(CPack)
