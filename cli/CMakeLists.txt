add_executable(gemmsmith_cli
  main.cpp output.cpp bench.cpp cache.cpp check.cpp devices.cpp explain.cpp multiply.cpp)
target_link_libraries(gemmsmith_cli PRIVATE gemmsmith_bench CLI11::CLI11)
set_target_properties(gemmsmith_cli PROPERTIES OUTPUT_NAME gemmsmith)
install(TARGETS gemmsmith_cli)
