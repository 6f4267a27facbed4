find_package(GTest CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
include(GoogleTest)

# smgate_test(NAME SOURCES file... [LIBRARIES target...] [LABEL label])
function(smgate_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Test bodies are long and run once, so optimising them would only slow the build.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE smgate_test_support GTest::gtest_main ${arg_LIBRARIES})
  if(arg_LABEL)
    set(properties PROPERTIES LABELS ${arg_LABEL})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       ${properties})
endfunction()

add_subdirectory(support)
add_subdirectory(base)
add_subdirectory(engine)
add_subdirectory(envelope)
add_subdirectory(gateway)
