include(CheckSymbolExists)

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  set(CMAKE_REQUIRED_INCLUDES ${MPI_C_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_QUIET ON)
  check_symbol_exists(OPEN_MPI mpi.h MPI_IS_OPEN_MPI)
endif()
find_library(SCALAPACK_LIBRARY NAMES scalapack-openmpi scalapack)
if(NOT MPI_IS_OPEN_MPI OR NOT SCALAPACK_LIBRARY OR NOT CLI11_FOUND)
  leave_out(gemmsmith-mpi "libopenmpi-dev, libscalapack-openmpi-dev or libcli11-dev")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gemmsmith_mpi ${sources})
target_include_directories(gemmsmith_mpi PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(gemmsmith_mpi PRIVATE OMPI_SKIP_MPICXX)
# Ours must precede ScaLAPACK. Since it answers for p?gemm too, a linker that drops what seems
# unneeded would judge wrongly.
target_link_libraries(gemmsmith_mpi PRIVATE
  -Wl,--push-state,--no-as-needed gemmsmith_blas ${SCALAPACK_LIBRARY} -Wl,--pop-state
  gemmsmith_tools MPI::MPI_C CLI11::CLI11)
# These two run once, and their headers take long to optimise.
set_source_files_properties(options.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(gemmsmith_mpi PROPERTIES
  OUTPUT_NAME gemmsmith-mpi INSTALL_RPATH $ORIGIN/${bin_to_lib} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gemmsmith_mpi COMPONENT mpi)
