add_library(smgate_trial STATIC demo.cc demo_tenant.cc load.cc load_run.cc report.cc showroom.cc
                                test_bed.cc workload.cc)
target_link_libraries(smgate_trial PUBLIC smgate_io smgate_process
                      PRIVATE nlohmann_json::nlohmann_json)
