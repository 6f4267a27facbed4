smgate_test(cluster_test SOURCES shared_directory_test.cc shared_mail_test.cc LABEL cluster
            LIBRARIES smgate_test_kvrocks smgate_test_rig)

if(SMGATE_GRPC)
  smgate_test(failover_test SOURCES failover_test.cc migrate_test.cc traffic.cc LABEL cluster
              LIBRARIES smgate_test_gateway smgate_test_kvrocks nlohmann_json::nlohmann_json)

  add_executable(kvrocks_servers kvrocks_servers.cc)
  set_target_properties(kvrocks_servers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_options(kvrocks_servers PRIVATE -O0)
  target_link_libraries(kvrocks_servers PRIVATE smgate_test_kvrocks)
endif()
