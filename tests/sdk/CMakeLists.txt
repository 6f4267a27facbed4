find_package(OpenSSL REQUIRED)

smgate_test(sdk_test
  SOURCES backend_test.cc faults_test.cc login_test.cc offline_test.cc pinning_test.cc
          receive_test.cc secrecy_test.cc send_test.cc stand_in.cc
  LIBRARIES smgate_test_gateway smgate_sdk_proto gRPC::grpc++ OpenSSL::Crypto)
