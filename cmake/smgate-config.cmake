# find_package(smgate [COMPONENTS engine sdk]) gives these targets, or with no components both:
#   smgate::engine   SM2, SM3 and SM4 in batches. It needs only the standard library.
#   smgate::sdk      The C++ SDK. It needs the protobuf and gRPC that it was built with.
include(CMakeFindDependencyMacro)

foreach(smgate_component IN LISTS smgate_FIND_COMPONENTS)
  if(smgate_FIND_REQUIRED_${smgate_component} AND NOT smgate_component MATCHES "^(engine|sdk)$")
    set(smgate_NOT_FOUND_MESSAGE "Its components are engine and sdk, not ${smgate_component}.")
    set(smgate_FOUND FALSE)
    return()
  endif()
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/smgate-engine.cmake)
set(smgate_engine_FOUND TRUE)

if(NOT smgate_FIND_COMPONENTS OR smgate_FIND_REQUIRED_sdk)
  find_dependency(Protobuf)
  find_dependency(absl CONFIG)
  find_dependency(gRPC CONFIG)
elseif("sdk" IN_LIST smgate_FIND_COMPONENTS)
  find_package(Protobuf QUIET)
  find_package(absl CONFIG QUIET)
  find_package(gRPC CONFIG QUIET)
  if(NOT (Protobuf_FOUND AND absl_FOUND AND gRPC_FOUND))
    return()
  endif()
else()
  return()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/smgate-sdk.cmake)
set(smgate_sdk_FOUND TRUE)
