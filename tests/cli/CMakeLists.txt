find_package(OpenSSL REQUIRED)

smgate_test(cli_test
            SOURCES admin_test.cc attach_test.cc crypto_test.cc import_test.cc mail_test.cc
                    trial_test.cc tune_test.cc usage_test.cc
            LIBRARIES smgate_test_gateway nlohmann_json::nlohmann_json OpenSSL::Crypto)
