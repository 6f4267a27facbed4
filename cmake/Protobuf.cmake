# Compiles .proto files. Generated headers count as system headers, so they raise no warnings.
include_guard(GLOBAL)

find_package(Protobuf REQUIRED)
set(SMGATE_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${SMGATE_GENERATED_DIR})

# smgate_proto_library(NAME [GRPC] ROOT import-root FILES file-under-root...)
function(smgate_proto_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GRPC" "ROOT" "FILES")
  if(arg_GRPC)
    set(suffix .grpc.pb)
    set(generator --grpc_out=${SMGATE_GENERATED_DIR}
                  --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  else()
    set(suffix .pb)
    set(generator --cpp_out=${SMGATE_GENERATED_DIR})
  endif()
  list(TRANSFORM arg_FILES PREPEND ${arg_ROOT}/ OUTPUT_VARIABLE inputs)
  list(TRANSFORM arg_FILES PREPEND ${SMGATE_GENERATED_DIR}/ OUTPUT_VARIABLE stems)
  list(TRANSFORM stems REPLACE "\\.proto$" ${suffix}.cc OUTPUT_VARIABLE sources)
  list(TRANSFORM stems REPLACE "\\.proto$" ${suffix}.h OUTPUT_VARIABLE headers)
  add_custom_command(
    OUTPUT ${sources} ${headers}
    COMMAND protobuf::protoc -I ${arg_ROOT} -I ${PROJECT_SOURCE_DIR}/proto ${generator} ${inputs}
    DEPENDS ${inputs}
    COMMENT "Generating ${name}")
  add_library(${name} STATIC ${sources})
  # These files share most of their headers, so one translation unit is several times quicker.
  if(arg_GRPC)
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
  endif()
  target_compile_options(${name} PRIVATE -w)
  target_include_directories(${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${SMGATE_GENERATED_DIR}>)
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf)
endfunction()
