# A project of someone else's, which knows smgate only as installed. tools/ci/package.sh builds it.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

set(PART "" CACHE STRING "engine or sdk")
find_package(smgate 1.0 REQUIRED COMPONENTS ${PART})

add_executable(${PART} ${PART}.cc)
target_link_libraries(${PART} PRIVATE smgate::${PART})

# An installed header must not need one that was left behind.
get_target_property(include smgate::engine INTERFACE_INCLUDE_DIRECTORIES)
if(PART STREQUAL "sdk")
  file(GLOB_RECURSE headers ${include}/*.h)
else()
  file(GLOB headers ${include}/base/*.h ${include}/engine/*.h)
endif()
list(TRANSFORM headers PREPEND --include=)
target_compile_options(${PART} PRIVATE ${headers})
