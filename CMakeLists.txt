cmake_minimum_required(VERSION 3.25)
project(smgate VERSION 1.0.0 LANGUAGES CXX)

option(SMGATE_GRPC "Build the parts that need gRPC: the server, the SDK and the tools" ON)
option(SMGATE_TESTS "Build the tests" ON)
option(SMGATE_BENCHMARKS "Build smgate-bench" ON)

include(cmake/Compiler.cmake)
include(cmake/Protobuf.cmake)
if(SMGATE_GRPC)
  find_package(gRPC CONFIG REQUIRED)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(base)
add_subdirectory(engine)
add_subdirectory(proto)
add_subdirectory(envelope)

if(SMGATE_BENCHMARKS)
  add_subdirectory(tools/bench)
endif()

if(SMGATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
