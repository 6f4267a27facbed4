find_package(OpenSSL REQUIRED)

smgate_test(formats_test
            SOURCES ciphertexts_test.cc keys_test.cc paper_test.cc signatures_test.cc
                    user_table_test.cc
            LIBRARIES smgate_formats OpenSSL::Crypto)
