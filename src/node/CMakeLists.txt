add_subdirectory(kubelet)
add_subdirectory(status)

tranche_library(node PUBLIC cluster daemon host pool
  PRIVATE claim_wire kubelet_wire CLI11::CLI11 system::prometheus system::toml)

add_executable(tranche-node main.cpp)
target_link_libraries(tranche-node PRIVATE node)
add_dependencies(tranche-node limiter)
set_source_files_properties(main.cpp options.cpp PROPERTIES
  COMPILE_DEFINITIONS TRANCHE_VERSION="${PROJECT_VERSION}")
install(TARGETS tranche-node COMPONENT node)
