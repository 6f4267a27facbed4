find_package(OpenSSL REQUIRED)

smgate_test(formats_test
            SOURCES ciphertexts_test.cc keys_test.cc paper_test.cc signatures_test.cc
                    user_table_test.cc
            LIBRARIES smgate_formats OpenSSL::Crypto)

# tools/ci/fuzz.sh builds this with clang. It is here so that the linter and GCC see it too.
add_library(smgate_fuzz_targets OBJECT fuzz/targets.cc)
target_link_libraries(smgate_fuzz_targets PRIVATE smgate_formats)
target_compile_options(smgate_fuzz_targets PRIVATE -O0)
