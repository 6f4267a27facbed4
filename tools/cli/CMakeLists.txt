add_executable(smgate access.cc crypto_files.cc group.cc import.cc key.cc main.cc party.cc recv.cc
                      saving.cc send.cc sm2.cc sm3.cc tenant.cc user.cc)
target_sources(smgate PRIVATE account.cc audit.cc)
target_sources(smgate PRIVATE stand_in.cc tune.cc tune_settings.cc)
target_sources(smgate PRIVATE backup.cc checks.cc host.cc migrate.cc restore.cc secrets.cc shelf.cc verify.cc)
target_link_libraries(smgate PRIVATE smgate_formats smgate_gateway smgate_trial CLI11::CLI11
                                     absl::synchronization nlohmann_json::nlohmann_json)
add_dependencies(smgate smgate_gpu_plugins)
set_source_files_properties(main.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A message is allocated on one thread and freed on another, which glibc's allocator does slowly.
# Sanitizers bring their own.
find_library(SMGATE_JEMALLOC jemalloc)
if(SMGATE_JEMALLOC AND NOT SMGATE_SANITIZE)
  target_link_libraries(smgate PRIVATE ${SMGATE_JEMALLOC})
endif()
