find_package(OpenSSL REQUIRED)
find_package(RocksDB CONFIG REQUIRED)

add_library(smgate_test_rig STATIC rig.cc faulty_disk.cc)
target_compile_options(smgate_test_rig PRIVATE -O0)
target_link_libraries(smgate_test_rig PUBLIC smgate_core smgate_test_support RocksDB::rocksdb-shared)
target_sources(smgate_test_rig INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/sanitizers.cc)

add_library(smgate_store_contract OBJECT store/contract_test.cc store/blob_contract_test.cc)
target_compile_options(smgate_store_contract PRIVATE -O0)
target_link_libraries(smgate_store_contract PRIVATE smgate_core smgate_test_support RocksDB::rocksdb-shared)

smgate_test(gateway_test
  SOURCES batcher/batcher_test.cc config/config_test.cc
          admin/tenants_test.cc custody/crypto_test.cc
          directory/directory_test.cc directory/groups_test.cc directory/rotation_test.cc
          directory/users_test.cc directory/watch_test.cc
          relay/audience_test.cc relay/fairness_test.cc relay/feed_test.cc
          relay/model_test.cc relay/submit_test.cc relay/subscribe_test.cc
          store/rocks_test.cc
          attachments/attachments_test.cc attachments/scrub_test.cc
          store/disk_space_test.cc
  LIBRARIES smgate_store_contract smgate_test_rig sm2_oracle)

file(GLOB kvrocks_tests CONFIGURE_DEPENDS kvrocks/*.cc)
smgate_test(kvrocks_test SOURCES ${kvrocks_tests} LABEL cluster
            LIBRARIES smgate_store_contract smgate_test_kvrocks smgate_test_rig GTest::gmock)

smgate_test(telemetry_test SOURCES telemetry/figures_test.cc telemetry/monitor_test.cc
            LIBRARIES smgate_test_rig GTest::gmock)

smgate_test(tuning_test
  SOURCES tuning/auto_tune_test.cc tuning/search_test.cc tuning/settings_test.cc
  LIBRARIES smgate_test_rig)

smgate_test(access_test SOURCES access/accounts_test.cc access/audit_test.cc
            LIBRARIES smgate_test_rig GTest::gmock)

if(SMGATE_GRPC)
  smgate_test(admin_address_test
              SOURCES access/http_test.cc access/json_test.cc access/web_client.cc ../cli/shell.cc
              LIBRARIES smgate_http smgate_test_gateway GTest::gmock OpenSSL::SSL
                        nlohmann_json::nlohmann_json)
  smgate_test(gateway_rpc_test SOURCES rpc/authorisation_test.cc rpc/rpc_test.cc
              LIBRARIES smgate_test_gateway smgate_proto_grpc)
endif()
