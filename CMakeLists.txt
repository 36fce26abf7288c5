cmake_minimum_required(VERSION 3.25)

# The chart has the one copy of the version.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS deploy/chart/Chart.yaml)
file(STRINGS deploy/chart/Chart.yaml version REGEX "^version: ")
string(REGEX REPLACE ".* " "" version "${version}")
project(tranche VERSION ${version} LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(TRANCHE_CLI_ONLY "Build only the command line, which needs neither Linux nor gRPC" OFF)
option(TRANCHE_TESTS "Build the tests" OFF)

include(GNUInstallDirs)
include(cmake/targets.cmake)
include(cmake/dependencies.cmake)
include(cmake/sanitizers.cmake)

set(only_for_daemons cluster daemon limiter host node controller mps hook)

# In layer order: a folder may use only those before it.
foreach(folder base document cel api dra allocator scheduler gpu workload pool quota plan lint explain planner gitops migrate report cluster daemon limiter host cli node controller mps hook)
  if(NOT (TRANCHE_CLI_ONLY AND folder IN_LIST only_for_daemons))
    add_subdirectory(src/${folder})
  endif()
endforeach()
add_subdirectory(src/report/html)
add_subdirectory(src/host/files)
if(NOT TRANCHE_CLI_ONLY)
  add_subdirectory(sim)
  add_subdirectory(bench/limiter_calls)
  add_subdirectory(bench/pacer)
endif()

if(TRANCHE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
