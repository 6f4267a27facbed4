# The plugin's and the lab's own sources, built for the CPU against runtime/cuda_runtime.h.
set(gpu ${PROJECT_SOURCE_DIR}/engine/gpu)
set_source_files_properties(${gpu}/plugin/backend.cu ${gpu}/plugin/kernels.cu ${gpu}/bench/lab.cu
                            PROPERTIES LANGUAGE CXX)

add_library(host_runtime OBJECT runtime/runtime.cc)
target_include_directories(host_runtime PUBLIC runtime ${PROJECT_SOURCE_DIR})
target_compile_options(host_runtime PUBLIC -fvisibility=hidden -Wno-unknown-pragmas PRIVATE -O0)
add_library(host_kernels OBJECT ${gpu}/plugin/kernels.cu)
target_link_libraries(host_kernels PUBLIC host_runtime)
target_compile_options(host_kernels PRIVATE -O2)

foreach(kind_and_source "gpu;plugin/backend.cu" "lab;bench/lab.cu")
  list(POP_FRONT kind_and_source kind source)
  add_library(smgate-${kind}-host MODULE ${gpu}/${source})
  target_link_libraries(smgate-${kind}-host PRIVATE host_kernels host_runtime)
  target_compile_options(smgate-${kind}-host PRIVATE -O1)
  # Never beside smgate, which would load it.
  set_target_properties(smgate-${kind}-host PROPERTIES
                        PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

add_library(gpu_fixture INTERFACE)
target_link_libraries(gpu_fixture INTERFACE smgate_engine OpenSSL::Crypto)
add_dependencies(gpu_fixture smgate-gpu-host smgate-lab-host)

smgate_test(gpu_test LABEL gpu
  SOURCES check_test.cc crossover_test.cc pipeline_test.cc retune_test.cc
  LIBRARIES gpu_fixture)

add_dependencies(gpu_test smgate-gpu-bench)
add_test(NAME GpuBench.ChecksEveryKernelAndWayThatItTimes
         COMMAND smgate-gpu-bench --quick ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(GpuBench.ChecksEveryKernelAndWayThatItTimes PROPERTIES LABELS gpu)

if(SMGATE_GRPC)
  smgate_test(gpu_gateway_test LABEL gpu
    SOURCES gateway_test.cc
    LIBRARIES gpu_fixture smgate_test_gateway)
endif()
