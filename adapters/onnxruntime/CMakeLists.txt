# Only ONNX Runtime's C header is needed: the runtime that loads the library hands it its functions.
set(ONNXRUNTIME_INCLUDE_DIR "$ENV{ONNXRUNTIME_INCLUDE_DIR}" CACHE PATH
  "The folder of onnxruntime_c_api.h, or the include folder above it")
if(ONNXRUNTIME_INCLUDE_DIR)
  set(places HINTS ${ONNXRUNTIME_INCLUDE_DIR} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
else()
  set(places HINTS)
  if(Python_EXECUTABLE)
    execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.base_prefix)"
      OUTPUT_VARIABLE python_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND places ${python_prefix}/include)
  endif()
  list(APPEND places $ENV{CONDA_PREFIX}/include)
endif()
find_path(header_dir onnxruntime_c_api.h ${places} NO_CACHE
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)

set(api_version 0)
if(header_dir)
  file(STRINGS ${header_dir}/onnxruntime_c_api.h api_version REGEX "^#define ORT_API_VERSION ")
  string(REGEX MATCH "[0-9]+" api_version "${api_version}")
endif()
if(NOT api_version GREATER_EQUAL 17)
  leave_out("The library for ONNX Runtime"
            "the headers of ONNX Runtime 1.17 or later (set ONNXRUNTIME_INCLUDE_DIR)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_adapter(gemmsmith_onnxruntime ${sources})
target_include_directories(gemmsmith_onnxruntime SYSTEM PRIVATE ${header_dir})
target_link_libraries(gemmsmith_onnxruntime PRIVATE gemmsmith)
