find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)

# NDEBUG changes the layout of the field types, which these tests share with the engine.
smgate_compile_folder_as_shipped()

add_library(sm2_oracle STATIC oracle.cc)
target_compile_options(sm2_oracle PRIVATE -O0)
target_link_libraries(sm2_oracle PUBLIC smgate_engine PRIVATE OpenSSL::Crypto)

add_library(scripted_random OBJECT scripted_random.cc)
target_link_libraries(scripted_random PUBLIC smgate_base)
target_link_options(scripted_random INTERFACE LINKER:--wrap=getrandom)

# Optimised like the kernels, so that the fields are tested as the compiler really builds them.
add_library(sm2_probes STATIC)
target_compile_options(sm2_probes PRIVATE -O2)
target_link_libraries(sm2_probes PUBLIC smgate_engine)
function(add_probe source kernels)
  get_source_file_property(flags ${PROJECT_SOURCE_DIR}/engine/cpu/sm2/${kernels}
                           TARGET_DIRECTORY smgate_engine COMPILE_OPTIONS)
  target_sources(sm2_probes PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${flags}")
endfunction()
add_probe(probe_words.cc kernels_portable.cc)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  add_probe(probe_avx2.cc kernels_avx2.cc)
  add_probe(probe_ifma.cc kernels_ifma.cc)
endif()

smgate_test(sm2_test
  SOURCES cipher_test.cc field_test.cc kernels_test.cc key_tables_test.cc keys_test.cc
          nonce_test.cc signature_test.cc vectors_test.cc
  LIBRARIES sm2_oracle sm2_probes scripted_random)

# The rest examine the object code that ships, which a sanitizer or a debug build would change.
if(SMGATE_SANITIZE OR NOT CMAKE_BUILD_TYPE MATCHES "^(Release|Dev)$")
  return()
endif()

add_library(secret_work STATIC secret_work.cc)
target_compile_options(secret_work PRIVATE -O0)
target_link_libraries(secret_work PUBLIC smgate_engine_paths smgate_test_support)

smgate_test(wiping_test SOURCES wiping_test.cc LIBRARIES secret_work scripted_random)

find_program(SMGATE_VALGRIND valgrind)
find_path(SMGATE_MEMCHECK_INCLUDE valgrind/memcheck.h)
if(SMGATE_VALGRIND AND SMGATE_MEMCHECK_INCLUDE)
  add_executable(constant_time_test constant_time_test.cc)
  set_target_properties(constant_time_test PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_options(constant_time_test PRIVATE -O0)
  target_link_libraries(constant_time_test PRIVATE secret_work scripted_random GTest::gtest_main)
  target_link_options(constant_time_test PRIVATE LINKER:--wrap=_ZN6smgate6engine3cpu10declassifyEb)
  add_test(NAME ConstantTime.HoldsUnderValgrind
           COMMAND ${SMGATE_VALGRIND} --quiet --error-limit=no $<TARGET_FILE:constant_time_test>)
else()
  add_test(NAME ConstantTime.HoldsUnderValgrind
           COMMAND sh -c "echo 'Install valgrind and run cmake again.'; exit 1")
endif()
