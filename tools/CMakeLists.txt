if(SMGATE_GRPC)
  add_subdirectory(process)
endif()
