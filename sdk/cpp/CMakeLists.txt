find_package(absl CONFIG REQUIRED)

smgate_proto_library(smgate_sdk_proto ROOT ${PROJECT_SOURCE_DIR} FILES sdk/cpp/internal/state.proto)
target_link_libraries(smgate_sdk_proto PUBLIC smgate_proto)

add_library(smgate_sdk STATIC
  attachments.cc backend.cc changes.cc connection.cc credential.cc crypto.cc device.cc directory.cc
  feed.cc message.cc operator.cc outbox.cc
  internal/archives.cc internal/audience.cc internal/channel.cc internal/device_file.cc
  internal/inbox.cc internal/keyring.cc internal/link.cc internal/listing.cc internal/login.cc
  internal/open_file.cc internal/opener.cc internal/peers.cc internal/sealer.cc internal/seen_ids.cc)
target_link_libraries(smgate_sdk PUBLIC smgate_envelope
                      PRIVATE smgate_sdk_proto gRPC::grpc++ absl::strings)
