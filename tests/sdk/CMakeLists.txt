find_package(OpenSSL REQUIRED)

smgate_test(sdk_test
  SOURCES attachments_test.cc backend_test.cc crypto_test.cc directory_test.cc faults_test.cc
          groups_test.cc login_test.cc offline_test.cc pinning_test.cc receive_test.cc
          rotation_test.cc secrecy_test.cc send_test.cc stand_in.cc
  LIBRARIES smgate_test_gateway smgate_sdk_proto gRPC::grpc++ OpenSSL::Crypto
  LABEL sdk)

add_executable(sdk_peer peer.cc)
set_target_properties(sdk_peer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(sdk_peer PRIVATE -O0)
target_link_libraries(sdk_peer PRIVATE smgate_sdk nlohmann_json::nlohmann_json)
