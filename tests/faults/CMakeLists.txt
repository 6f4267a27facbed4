# Loaded into the gateway ahead of everything else, so no sanitizer's runtime is there for it yet.
add_library(fault_shim MODULE fault_shim.cc)
set_target_properties(fault_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_include_directories(fault_shim PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(fault_shim PRIVATE -fno-sanitize=all)
target_link_options(fault_shim PRIVATE -fno-sanitize=all)
target_link_libraries(fault_shim PRIVATE ${CMAKE_DL_LIBS})

smgate_test(faults_test
  SOURCES clock_test.cc crash_test.cc crowd_test.cc damage_test.cc disk_test.cc
          gateway_process_test.cc machine.cc strangers_test.cc ../frozen/frozen_test.cc
          ../frozen/keepsake.cc
  LIBRARIES smgate_test_gateway smgate_test_kvrocks smgate_test_rig smgate_proto_grpc
            nlohmann_json::nlohmann_json
  LABEL faults)
target_compile_definitions(faults_test PRIVATE SMGATE_FAULT_SHIM="$<TARGET_FILE_NAME:fault_shim>")
add_dependencies(faults_test fault_shim)
