if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8 OR NOT CMAKE_CXX_BYTE_ORDER STREQUAL "LITTLE_ENDIAN")
  leave_out("The drop-in BLAS" "a 64-bit, little-endian processor")
  return()
endif()

# It loads the core library when it first needs it, from its own folder.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_adapter(gemmsmith_blas ${sources})
add_dependencies(gemmsmith_blas gemmsmith)
target_compile_definitions(gemmsmith_blas PRIVATE
  GEMMSMITH_SONAME="$<TARGET_SONAME_FILE_NAME:gemmsmith>")
target_link_libraries(gemmsmith_blas PRIVATE ${CMAKE_DL_LIBS})
target_link_options(gemmsmith_blas PRIVATE LINKER:--disable-new-dtags)
set_target_properties(gemmsmith_blas PROPERTIES BUILD_RPATH $ORIGIN)

# Preloading the system's C++ library would displace the newer one that a program may bring.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ GEMMSMITH_HAS_STATIC_LIBSTDCXX)
if(GEMMSMITH_HAS_STATIC_LIBSTDCXX)
  target_link_options(gemmsmith_blas PRIVATE -static-libstdc++ LINKER:--gc-sections)
endif()
