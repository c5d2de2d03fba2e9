# Only CLBlast's headers are needed: the library is looked up when a call goes to it.
find_path(header_dir clblast.h NO_CACHE)
if(NOT header_dir)
  leave_out("The drop-in for CLBlast" "CLBlast's headers (libclblast-dev)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_adapter(gemmsmith_clblast ${sources})
target_include_directories(gemmsmith_clblast SYSTEM PUBLIC ${header_dir})
target_compile_definitions(gemmsmith_clblast PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(gemmsmith_clblast PRIVATE gemmsmith OpenCL::OpenCL ${CMAKE_DL_LIBS})
# CLBlast's headers do not mark what it exports, so exports.map alone decides.
set_target_properties(gemmsmith_clblast PROPERTIES CXX_VISIBILITY_PRESET default)
# The C functions call this library's templates, even if CLBlast's were loaded first.
target_link_options(gemmsmith_clblast PRIVATE LINKER:-Bsymbolic-functions)
