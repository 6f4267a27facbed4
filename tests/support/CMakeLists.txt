add_library(smgate_test_support STATIC scratch_dir.cc vectors.cc)
target_link_libraries(smgate_test_support PUBLIC smgate_base GTest::gtest
                      PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(smgate_test_support PRIVATE -O0)
set_source_files_properties(vectors.cc PROPERTIES
                            COMPILE_DEFINITIONS SMGATE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(smgate_test_kvrocks STATIC kvrocks_cluster.cc)
target_link_libraries(smgate_test_kvrocks PUBLIC smgate_child smgate_core smgate_test_support)
target_compile_options(smgate_test_kvrocks PRIVATE -O0)

if(SMGATE_GRPC)
  add_library(smgate_test_gateway STATIC gateway_process.cc shell.cc)
  target_link_libraries(smgate_test_gateway PUBLIC smgate_test_support smgate_process)
  target_compile_options(smgate_test_gateway PRIVATE -O0)
  add_dependencies(smgate_test_gateway smgate)
  target_compile_definitions(smgate_test_gateway PRIVATE
                             SMGATE_PROGRAM="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/smgate")
endif()
