find_package(OpenSSL REQUIRED)

smgate_test(cli_test
            SOURCES admin_test.cc attach_test.cc crypto_test.cc import_test.cc mail_test.cc shell.cc
                    trial_test.cc usage_test.cc
            LIBRARIES smgate_test_gateway nlohmann_json::nlohmann_json OpenSSL::Crypto)

smgate_test(cli_tune_test SOURCES shell.cc tune_test.cc
            LIBRARIES smgate_test_gateway nlohmann_json::nlohmann_json)

smgate_test(cli_migrate_test SOURCES migrate_test.cc shell.cc LABEL cluster
            LIBRARIES smgate_test_gateway smgate_test_kvrocks nlohmann_json::nlohmann_json)
