# The engine's side: ordinary C++, which is part of smgate_engine and links no vendor's library.
add_library(smgate_engine_gpu OBJECT
  checker.cc cpu_check.cc crossover.cc device.cc discovery.cc known_answers.cc pipeline.cc
  slicer.cc)
target_link_libraries(smgate_engine_gpu PRIVATE smgate_base)
target_sources(smgate_engine PRIVATE $<TARGET_OBJECTS:smgate_engine_gpu>)
target_link_libraries(smgate_engine PUBLIC ${CMAKE_DL_LIBS} pthread)

add_executable(smgate-gpu-bench EXCLUDE_FROM_ALL
  bench/main.cc bench/resident.cc bench/transfers.cc bench/workload.cc)
target_link_libraries(smgate-gpu-bench PRIVATE smgate_engine)

if(NOT COMMAND smgate_batch_targets)
  set_target_properties(smgate_engine_gpu smgate-gpu-bench PROPERTIES UNITY_BUILD ON)
endif()

include(plugin/plugins.cmake)
