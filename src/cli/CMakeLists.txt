tranche_library(cli PUBLIC report PRIVATE host_files CLI11::CLI11)
target_compile_definitions(cli PRIVATE TRANCHE_VERSION="${PROJECT_VERSION}")

add_executable(tranche main.cpp)
target_link_libraries(tranche PRIVATE cli)
# The sanitizers' runtimes need the dynamic linker, and have their own malloc.
if(NOT TRANCHE_CLI_ONLY AND NOT TRANCHE_SANITIZERS)
  target_link_options(tranche PRIVATE -static)
  # A large plan spends a third of its time in glibc's malloc.
  target_link_libraries(tranche PRIVATE system::jemalloc)
endif()

install(TARGETS tranche COMPONENT cli)

# With these on the PATH, kubectl runs the program as `kubectl tranche` and completes its words.
foreach(name kubectl-tranche kubectl_complete-tranche)
  file(CREATE_LINK tranche ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} TYPE BIN COMPONENT cli)
endforeach()
