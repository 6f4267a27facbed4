find_package(OpenSSL REQUIRED)
find_package(RocksDB CONFIG REQUIRED)

add_library(smgate_test_rig STATIC rig.cc faulty_disk.cc)
target_compile_options(smgate_test_rig PRIVATE -O0)
target_link_libraries(smgate_test_rig PUBLIC smgate_core smgate_test_support RocksDB::rocksdb-shared)
target_sources(smgate_test_rig INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/sanitizers.cc)

add_library(smgate_store_contract OBJECT store/contract_test.cc store/blob_contract_test.cc)
target_compile_options(smgate_store_contract PRIVATE -O0)
target_link_libraries(smgate_store_contract PRIVATE smgate_core smgate_test_support RocksDB::rocksdb-shared)

file(GLOB sources CONFIGURE_DEPENDS admin/*.cc attachments/*.cc batcher/*.cc config/*.cc custody/*.cc
     directory/*.cc relay/*.cc telemetry/*.cc tuning/*.cc)
smgate_test(gateway_test
  SOURCES ${sources} access/accounts_test.cc access/audit_test.cc store/background_test.cc
          store/dead_tables_test.cc store/disk_space_test.cc store/express_lane_test.cc
          store/known_ids_test.cc store/rocks_test.cc
  LIBRARIES smgate_store_contract smgate_test_rig sm2_oracle GTest::gmock)

# Sanitizers bring their own allocator.
find_library(SMGATE_JEMALLOC jemalloc)
if(SMGATE_JEMALLOC AND NOT SMGATE_SANITIZE)
  # Otherwise the arenas, and so the test's memory, would grow with the cores.
  smgate_test(allocator_test SOURCES allocator_test.cc ENVIRONMENT MALLOC_CONF=narenas:4
              LIBRARIES smgate_core ${SMGATE_JEMALLOC})
endif()

file(GLOB kvrocks_tests CONFIGURE_DEPENDS kvrocks/*.cc)
smgate_test(kvrocks_test SOURCES ${kvrocks_tests} LABEL cluster
            LIBRARIES smgate_store_contract smgate_test_kvrocks smgate_test_rig GTest::gmock)

if(SMGATE_GRPC)
  smgate_test(gateway_rpc_test
    SOURCES access/http_test.cc access/json_test.cc access/web_client.cc rpc/authorisation_test.cc
            rpc/rpc_test.cc rpc/waiting_room_test.cc rpc/wire_test.cc
    LIBRARIES smgate_gateway smgate_proto_grpc smgate_test_gateway GTest::gmock OpenSSL::SSL
              nlohmann_json::nlohmann_json)
endif()
