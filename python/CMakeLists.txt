find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT nanobind_ROOT)
  message(FATAL_ERROR "The Python package needs nanobind: ${Python_EXECUTABLE} -m pip install nanobind")
endif()
find_package(nanobind CONFIG REQUIRED)

# nanobind's own sources are not held to this project's warnings.
get_directory_property(own_options COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")

set(package ${CMAKE_CURRENT_BINARY_DIR}/gemmsmith)
file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN gemmsmith ${native_sources})
target_compile_options(_native PRIVATE ${own_options})
target_compile_definitions(_native PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_include_directories(_native PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(_native PRIVATE gemmsmith OpenCL::OpenCL)
# A RUNPATH would hide the interpreter's own search path. Under conda that loads the system's older
# libstdc++, and a later `import torch` fails.
target_link_options(_native PRIVATE LINKER:--disable-new-dtags)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

# Links give this build the layout of the installed package, for PYTHONPATH=BUILD/python.
file(GLOB entries CONFIGURE_DEPENDS gemmsmith/*)
list(FILTER entries EXCLUDE REGEX "/__pycache__$")
file(MAKE_DIRECTORY ${package})
foreach(entry IN LISTS entries CMAKE_RUNTIME_OUTPUT_DIRECTORY CMAKE_LIBRARY_OUTPUT_DIRECTORY)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()

add_custom_target(python_package)
foreach(part _native gemmsmith_cli gemmsmith_onnxruntime)
  if(TARGET ${part})
    add_dependencies(python_package ${part})
  endif()
endforeach()
