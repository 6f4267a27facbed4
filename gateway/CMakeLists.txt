find_package(Boost 1.81 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(RocksDB CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)

smgate_proto_library(smgate_records ROOT ${PROJECT_SOURCE_DIR} FILES gateway/directory/records.proto)
smgate_proto_library(smgate_news ROOT ${PROJECT_SOURCE_DIR} FILES gateway/cluster/news.proto)
smgate_proto_library(smgate_saved ROOT ${PROJECT_SOURCE_DIR} FILES gateway/tuning/saved.proto)
target_link_libraries(smgate_saved PUBLIC smgate_proto)

# The core: everything but gRPC, so that it builds quickly and runs under ThreadSanitizer.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS admin/*.cc attachments/*.cc audit/*.cc batcher/*.cc
     cluster/*.cc config/*.cc custody/*.cc directory/*.cc keys/*.cc maintenance/*.cc relay/*.cc
     scrub/*.cc store/*.cc telemetry/*.cc)
file(GLOB tuning CONFIGURE_DEPENDS tuning/*.cc)
list(APPEND sources ${tuning} app/scratch_gateway.cc)
add_library(smgate_core STATIC ${sources} allocator.cc app/certificates.cc app/core.cc app/data_folder.cc
            app/maintenance.cc app/start_up.cc app/systemd.cc app/tls.cc app/vitals.cc app/x509.cc)
target_link_libraries(
  smgate_core
  PUBLIC smgate_envelope smgate_formats smgate_saved Boost::headers Threads::Threads
  PRIVATE smgate_news smgate_records OpenSSL::Crypto prometheus-cpp::core
          RocksDB::rocksdb-shared spdlog::spdlog tomlplusplus::tomlplusplus)

# The script that Kvrocks runs is compiled in. Each of its parts uses those before it.
set(script "")
foreach(part hashes tenant blobs pages commit import round)
  file(READ store/kvrocks/lua/${part}.lua text)
  string(APPEND script "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS store/kvrocks/lua/${part}.lua)
endforeach()
configure_file(store/kvrocks/script.cc.in kvrocks_script.cc @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/kvrocks_script.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_sources(smgate_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/kvrocks_script.cc)
find_library(SMGATE_HIREDIS hiredis REQUIRED)
target_link_libraries(smgate_core PRIVATE ${SMGATE_HIREDIS})

# PKCS#11's header defines macros with everyday names, so its one user is compiled alone.
find_path(SMGATE_P11_KIT_HEADERS p11-kit/uri.h PATH_SUFFIXES p11-kit-1 REQUIRED)
find_library(SMGATE_P11_KIT p11-kit REQUIRED)
set_source_files_properties(keys/token_key.cc PROPERTIES
                            COMPILE_OPTIONS "-isystem;${SMGATE_P11_KIT_HEADERS}")
target_link_libraries(smgate_core PRIVATE ${SMGATE_P11_KIT})

# Only RocksDB calls the function in store/rocks/crc32c.cc, so the linker has to be told to keep it.
find_library(SMGATE_ISAL isal REQUIRED)
target_link_libraries(smgate_core PRIVATE ${SMGATE_ISAL})
set(crc32c _ZN7rocksdb6crc32c6ExtendEjPKcm)
target_link_options(smgate_core INTERFACE LINKER:--undefined=${crc32c}
                    LINKER:--export-dynamic-symbol=${crc32c})

find_library(SMGATE_ARGON2 argon2 REQUIRED)
target_link_libraries(smgate_core PRIVATE ${SMGATE_ARGON2})

if(SMGATE_GRPC)
  add_library(smgate_http STATIC http/greeting.cc http/json_api.cc http/routes.cc http/server.cc)
  target_link_libraries(smgate_http PUBLIC smgate_core PRIVATE OpenSSL::SSL)
  set_source_files_properties(http/server.cc PROPERTIES COMPILE_DEFINITIONS BOOST_ASIO_NO_DEPRECATED)

  add_library(smgate_gateway STATIC app/serve.cc rpc/doorman.cc rpc/server.cc rpc/server_credentials.cc
              rpc/sockets.cc rpc/waiting_room.cc rpc/wire.cc)
  target_link_libraries(smgate_gateway PUBLIC smgate_core
                        PRIVATE smgate_proto_grpc gRPC::grpc++_reflection)
  target_sources(smgate_gateway PRIVATE app/admin_listener.cc rpc/admin_rpc.cc)
  target_link_libraries(smgate_gateway PUBLIC smgate_http)
endif()
