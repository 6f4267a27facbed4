add_library(smgate_io STATIC input.cc output.cc progress.cc)
target_link_libraries(smgate_io PUBLIC smgate_base fmt::fmt protobuf::libprotobuf)
