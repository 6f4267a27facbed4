add_library(smgate_process STATIC child_process.cc gateway_child.cc on_signal.cc)
target_link_libraries(smgate_process PUBLIC smgate_sdk)
