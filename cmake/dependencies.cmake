# Every library comes from the system; packages.txt names their Debian packages. All are looked for
# before the build stops, so that one message names everything that is missing.

# tranche_require(LIBRARY variables...): LIBRARY is missing unless each of the variables is true.
function(tranche_require library)
  foreach(variable ${ARGN})
    if(NOT ${variable})
      set_property(GLOBAL APPEND PROPERTY TRANCHE_MISSING ${library})
      return()
    endif()
  endforeach()
endfunction()

# tranche_find(TARGET LIBRARY HEADER files...): the target with LIBRARY's header and files.
function(tranche_find target library header)
  find_path(${target}_INCLUDE ${header})
  add_library(system::${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(system::${target} INTERFACE ${${target}_INCLUDE})
  set(variables ${target}_INCLUDE)
  foreach(file ${ARGN})
    find_library(${file}_FILE ${file})
    target_link_libraries(system::${target} INTERFACE ${${file}_FILE})
    list(APPEND variables ${file}_FILE)
  endforeach()
  tranche_require(${library} ${variables})
endfunction()

find_package(Threads REQUIRED)
find_package(tl-expected QUIET)
tranche_require(tl-expected tl-expected_FOUND)
find_package(CLI11 QUIET)
tranche_require(CLI11 CLI11_FOUND)
tranche_find(rapidjson RapidJSON rapidjson/reader.h)

if(TRANCHE_CLI_ONLY)
  # Shared libraries, since many systems have no archives and macOS links nothing statically.
  tranche_find(yaml libyaml yaml.h yaml)
  tranche_find(fmt fmt fmt/core.h fmt)
  tranche_find(absl Abseil absl/time/time.h absl_time absl_time_zone absl_int128)
  tranche_find(re2 RE2 re2/re2.h re2)
  target_link_libraries(system::re2 INTERFACE system::absl)  # Its header includes Abseil's.
  # From 12.2, fmt/core.h declares fmt::format only on request. Asking an older one would keep this
  # build from sharing its objects with a release's through ccache.
  find_package(fmt 12.2 QUIET)
  if(fmt_FOUND)
    target_compile_definitions(system::fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)
  endif()
else()
  # Archives, so that a release's command line is static. src/base/fmt.cpp stands in for fmt's.
  tranche_find(yaml libyaml yaml.h libyaml.a)
  tranche_find(fmt fmt fmt/core.h)
  tranche_find(absl Abseil absl/time/time.h libabsl_time.a)
  tranche_find(re2 RE2 re2/re2.h libre2.a)
  tranche_find(jemalloc jemalloc jemalloc/jemalloc.h libjemalloc.a)

  tranche_find(toml toml++ toml++/toml.h)
  tranche_find(prometheus prometheus-cpp prometheus/registry.h prometheus-cpp-core)
  find_package(CURL 7.84 QUIET)
  tranche_require("curl 7.84 or later" CURL_FOUND)
  find_package(OpenSSL QUIET)
  tranche_require(OpenSSL OpenSSL_FOUND)
  find_package(PkgConfig QUIET)
  tranche_require(pkg-config PkgConfig_FOUND)
  pkg_check_modules(httplib QUIET IMPORTED_TARGET cpp-httplib)
  tranche_require(cpp-httplib httplib_FOUND)

  # gRPC without TLS, as archives: the linker drops what a Unix socket does not need, and the daemon
  # does not pay in memory for relocating forty shared objects.
  find_program(PROTOC protoc)
  tranche_require(protoc PROTOC)
  find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin)
  tranche_require(grpc_cpp_plugin GRPC_CPP_PLUGIN)
  find_package(ZLIB QUIET)
  tranche_require(zlib ZLIB_FOUND)
  tranche_find(grpc "gRPC with c-ares and protobuf" grpcpp/grpcpp.h libgrpc++_unsecure.a
    libgrpc_unsecure.a libgpr.a libupb.a libaddress_sorting.a libcares.a libprotobuf-lite.a)

  # Abseil's many archives need each other, and which there are depends on its release. CMake keeps
  # no order between a group and other archives, so those that use Abseil join its group.
  cmake_path(REPLACE_FILENAME libabsl_time.a_FILE "libabsl_*.a" OUTPUT_VARIABLE absl_pattern)
  file(GLOB absl_archives ${absl_pattern})
  foreach(target system::absl system::re2 system::grpc)
    get_target_property(archives ${target} INTERFACE_LINK_LIBRARIES)
    set_target_properties(${target} PROPERTIES
      INTERFACE_LINK_LIBRARIES "$<LINK_GROUP:RESCAN,${archives};${absl_archives}>")
  endforeach()
  target_link_libraries(system::grpc INTERFACE ZLIB::ZLIB Threads::Threads)
  target_compile_definitions(system::grpc INTERFACE GRPC_USE_PROTO_LITE)
endif()
target_link_libraries(system::re2 INTERFACE Threads::Threads)

if(TRANCHE_TESTS)
  find_package(GTest QUIET)
  tranche_require(GoogleTest GTest_FOUND)
  tranche_find(rapidcheck RapidCheck rapidcheck.h rapidcheck)
endif()

get_property(missing GLOBAL PROPERTY TRANCHE_MISSING)
if(missing)
  list(JOIN missing ", " missing)
  if(NOT TRANCHE_CLI_ONLY)
    set(advice "This build needs static libraries too. The preset cli, which builds only the "
               "command line, needs fewer libraries and no static ones. ")
  endif()
  message(FATAL_ERROR "These are missing: ${missing}.\n"
    "Install them with their headers, or add their folder to CMAKE_PREFIX_PATH. " ${advice}
    "packages.txt has Debian's names for them.")
endif()
