# The compiled part of the Python package, which scikit-build-core installs beside its sources.

# install_in_package(TARGET FOLDER RPATH)
function(install_in_package target folder rpath)
  # The link path is for dependencies that were found outside the system's folders.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${rpath}" INSTALL_RPATH_USE_LINK_PATH ON)
  # A RUNPATH would yield to another version of the library on LD_LIBRARY_PATH.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS ${target}
    RUNTIME DESTINATION ${folder} COMPONENT python
    LIBRARY DESTINATION ${folder} COMPONENT python NAMELINK_SKIP)
endfunction()

# A wheel holds no symbolic links, so the library's file takes the name that it is loaded by.
set_target_properties(gemmsmith PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})

install_in_package(_native gemmsmith $ORIGIN/lib)
install_in_package(gemmsmith gemmsmith/lib "")
install_in_package(gemmsmith_cli gemmsmith/bin "")
foreach(adapter gemmsmith_blas gemmsmith_onnxruntime)
  if(TARGET ${adapter})
    install_in_package(${adapter} gemmsmith/lib $ORIGIN)
  endif()
endforeach()
