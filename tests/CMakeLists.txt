include(GoogleTest)

add_subdirectory(support)

# tranche_test(NAME targets...): the current folder as the program NAME_test, labelled NAME.
function(tranche_test name)
  tranche_sources(sources)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${ARGN} test_support
    GTest::gmock_main system::rapidcheck)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    TEST_PREFIX ${name}/ WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    PROPERTIES LABELS ${name} ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

# tranche_python_test(NAME [DEPENDS targets...]): each test_*.py of the current folder as a test.
# They find the built programs in $TRANCHE_BIN, and count as skipped if all their cases skip.
function(tranche_python_test name)
  cmake_parse_arguments(ARG "" "" DEPENDS ${ARGN})
  add_custom_target(${name}_test ALL DEPENDS ${ARG_DEPENDS})
  file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
  foreach(script ${scripts})
    cmake_path(GET script STEM stem)
    add_test(NAME ${name}/${stem} COMMAND /usr/bin/python3 -B -m harness.suite ${script}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name}/${stem} PROPERTIES LABELS ${name} SKIP_RETURN_CODE 77 ENVIRONMENT
      "TRANCHE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests")
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER suites EXCLUDE REGEX "/support/CMakeLists.txt$")
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  # With the command line alone, only the suites that are named after one of its folders.
  if(NOT TRANCHE_CLI_ONLY OR TARGET ${name})
    add_subdirectory(${folder})
  endif()
endforeach()
