# The engine needs only the standard library, and builds alone too: cmake -S engine.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(smgate_engine LANGUAGES CXX)
  include(../cmake/Compiler.cmake)
  add_subdirectory(../base base)
endif()

add_library(smgate_engine STATIC
  engine.cc
  cpu/dispatch.cc
  cpu/features.cc
  cpu/sm3/hmac.cc
  cpu/sm3/portable.cc
  cpu/sm4/portable.cc)
target_link_libraries(smgate_engine PUBLIC smgate_base)
# Unoptimised kernels are too slow to test with, so sanitizer builds optimise them too.
target_compile_options(smgate_engine PRIVATE -O2)

include(cpu/sm2/sources.cmake OPTIONAL)
