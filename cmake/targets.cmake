# How a folder becomes a target.

find_program(CCACHE ccache)
if(CCACHE)
  # Paths relative to the checkout let clones share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
add_link_options(LINKER:$<IF:$<PLATFORM_ID:Darwin>,-dead_strip,--gc-sections>)
if(CMAKE_BUILD_TYPE STREQUAL Debug AND NOT TRANCHE_CLI_ONLY)
  add_link_options(-fuse-ld=gold)
endif()

# Sets `out` to the C++ sources of the current folder.
function(tranche_sources out)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# tranche_library(NAME [PUBLIC targets...] [PRIVATE targets...] [WITHOUT sources...]): the current
# folder as a library.
function(tranche_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE;WITHOUT" ${ARGN})
  tranche_sources(sources)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM ARG_WITHOUT PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  list(REMOVE_ITEM sources ${ARG_WITHOUT})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# Depends on every generated source, which clang-tidy needs although it compiles nothing.
add_custom_target(generated)
