find_package(benchmark CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_library(SMGATE_GCRYPT gcrypt REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(smgate-bench ${sources})
# What is inlined into one benchmark must not depend on its neighbours.
set_target_properties(smgate-bench PROPERTIES UNITY_BUILD OFF)
target_link_libraries(smgate-bench PRIVATE smgate_engine benchmark::benchmark OpenSSL::Crypto
                      ${SMGATE_GCRYPT})

# Intel's crypto_mb is a peer only once tools/bench.sh has installed it.
set(peers ${PROJECT_BINARY_DIR}/peers)
if(EXISTS ${peers}/lib/libcrypto_mb.a)
  target_compile_definitions(smgate-bench PRIVATE SMGATE_HAVE_CRYPTO_MB)
  target_include_directories(smgate-bench SYSTEM PRIVATE ${peers}/include/aggregator)
  target_link_libraries(smgate-bench PRIVATE ${peers}/lib/libcrypto_mb.a)
endif()
