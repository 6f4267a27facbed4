smgate_test(maintenance_test
            SOURCES backup_test.cc host_test.cc manual_test.cc master_key_test.cc tls_test.cc
            LIBRARIES smgate_test_gateway smgate_core nlohmann_json::nlohmann_json)
