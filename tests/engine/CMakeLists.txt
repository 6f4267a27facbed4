find_package(OpenSSL REQUIRED)
find_library(SMGATE_GCRYPT gcrypt REQUIRED)

smgate_test(engine_test
  SOURCES dispatch_test.cc gcm_test.cc self_test_test.cc sm3_test.cc
  LIBRARIES smgate_engine_paths OpenSSL::Crypto ${SMGATE_GCRYPT})

add_test(NAME Engine.PassesTheVectorsAndAgreesWithThePortablePath
         COMMAND smgate-engine-check ${PROJECT_SOURCE_DIR}/tests/vectors)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$" AND NOT SMGATE_SANITIZE)
  add_test(NAME Engine.KeepsWideInstructionsToTheirOwnKernels
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_objects.sh $<TARGET_FILE:smgate_engine>)
endif()

add_subdirectory(sm2)
add_subdirectory(gpu)
