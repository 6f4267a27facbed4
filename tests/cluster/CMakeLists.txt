smgate_test(cluster_test SOURCES shared_directory_test.cc shared_mail_test.cc LABEL cluster
            LIBRARIES smgate_test_kvrocks smgate_test_rig)

if(SMGATE_GRPC)
  smgate_test(failover_test SOURCES failover_test.cc traffic.cc LABEL cluster
              LIBRARIES smgate_test_gateway smgate_test_kvrocks)
endif()
