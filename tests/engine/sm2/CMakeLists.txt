find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)

add_library(sm2_oracle STATIC oracle.cc)
target_compile_options(sm2_oracle PRIVATE -O0)
target_link_libraries(sm2_oracle PUBLIC smgate_engine PRIVATE OpenSSL::Crypto)

smgate_test(sm2_test
  SOURCES cipher_test.cc keys_test.cc signature_test.cc vectors_test.cc
  LIBRARIES sm2_oracle)
