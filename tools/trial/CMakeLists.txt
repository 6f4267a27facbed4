add_library(smgate_trial STATIC collector.cc demo.cc demo_tenant.cc load.cc population.cc report.cc
                                sealed_ahead.cc showroom.cc steady.cc test_bed.cc workload.cc)
target_link_libraries(smgate_trial PUBLIC smgate_io smgate_process
                      PRIVATE smgate_core nlohmann_json::nlohmann_json)
