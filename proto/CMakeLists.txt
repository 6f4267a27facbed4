set(services smgate/v1/attachment.proto smgate/v1/crypto.proto smgate/v1/directory.proto
             smgate/v1/login.proto smgate/v1/relay.proto)
# These are served from the method table, and need no generated gRPC code.
set(admin_services smgate/v1/access.proto smgate/v1/admin.proto smgate/v1/maintenance.proto
                   smgate/v1/monitor.proto smgate/v1/tuning.proto)

smgate_proto_library(smgate_proto ROOT ${CMAKE_CURRENT_SOURCE_DIR}
                     FILES smgate/v1/common.proto smgate/v1/envelope.proto ${services}
                           ${admin_services})

if(SMGATE_GRPC)
  smgate_proto_library(smgate_proto_grpc GRPC ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES ${services})
  target_link_libraries(smgate_proto_grpc PUBLIC smgate_proto gRPC::grpc++)
endif()
