add_library(smgate_test_support STATIC scratch_dir.cc vectors.cc)
target_link_libraries(smgate_test_support PUBLIC smgate_base GTest::gtest
                      PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(smgate_test_support PRIVATE -O0)
set_source_files_properties(vectors.cc PROPERTIES
                            COMPILE_DEFINITIONS SMGATE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
