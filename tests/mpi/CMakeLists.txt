if(NOT TARGET gemmsmith_mpi)
  return()
endif()

add_library(faulty_shared_disk MODULE faulty_shared_disk.c)

set(package PYTHONPATH=${PROJECT_BINARY_DIR}/python)
add_suite(mpi COMMAND ${pytest} tests/mpi -k "not release" ENVIRONMENT ${package})
add_suite(mpi-all LABEL release COMMAND ${pytest} tests/mpi -k release ENVIRONMENT ${package})
