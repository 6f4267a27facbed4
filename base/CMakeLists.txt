smgate_compile_folder_as_shipped()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(smgate_base STATIC ${sources})
target_include_directories(smgate_base PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/..>)
target_compile_features(smgate_base PUBLIC cxx_std_20)
