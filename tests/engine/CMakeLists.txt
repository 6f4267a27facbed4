find_package(OpenSSL REQUIRED)
find_library(SMGATE_GCRYPT gcrypt REQUIRED)

smgate_test(engine_test
  SOURCES dispatch_test.cc gcm_test.cc sm3_test.cc
  LIBRARIES smgate_engine_paths OpenSSL::Crypto ${SMGATE_GCRYPT})

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/sm2/CMakeLists.txt)
  add_subdirectory(sm2)
endif()
