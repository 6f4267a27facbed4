find_package(OpenSSL REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc internal/*.cc)
add_library(smgate_formats STATIC ${sources})
target_link_libraries(smgate_formats PUBLIC smgate_engine PRIVATE OpenSSL::Crypto)
