find_package(OpenSSL REQUIRED)
find_package(RocksDB CONFIG REQUIRED)

smgate_test(gateway_test
  SOURCES rig.cc faulty_disk.cc sanitizers.cc batcher/batcher_test.cc config/config_test.cc
          admin/tenants_test.cc custody/crypto_test.cc
          directory/directory_test.cc directory/groups_test.cc directory/rotation_test.cc
          directory/users_test.cc directory/watch_test.cc
          relay/audience_test.cc relay/fairness_test.cc relay/feed_test.cc
          relay/model_test.cc relay/submit_test.cc relay/subscribe_test.cc
          store/contract_test.cc store/rocks_test.cc
          attachments/attachments_test.cc attachments/scrub_test.cc store/blob_contract_test.cc
          store/disk_space_test.cc
  LIBRARIES smgate_core sm2_oracle RocksDB::rocksdb-shared)

if(SMGATE_GRPC)
  smgate_test(gateway_rpc_test SOURCES rpc/authorisation_test.cc rpc/rpc_test.cc
              LIBRARIES smgate_test_gateway smgate_proto_grpc)
endif()
