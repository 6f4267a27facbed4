if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/sm2/CMakeLists.txt)
  add_subdirectory(sm2)
endif()
