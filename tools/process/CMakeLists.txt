add_library(smgate_child STATIC child_process.cc reserved_port.cc)
target_link_libraries(smgate_child PUBLIC smgate_base)

if(SMGATE_GRPC)
  add_library(smgate_process STATIC core_dumps.cc gateway_child.cc on_signal.cc)
  target_link_libraries(smgate_process PUBLIC smgate_child smgate_sdk)
endif()
