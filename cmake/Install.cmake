# What `cmake --install` puts where. Each component is also a Debian package: see Package.cmake.
#
# The folders are fixed under the prefix, since smgate finds its console and its plugins by their
# paths from bin/.

# Gateway
install(TARGETS smgate DESTINATION bin COMPONENT gateway)
install(DIRECTORY DESTINATION lib/smgate COMPONENT gateway)
install(DIRECTORY ${PROJECT_BINARY_DIR}/console DESTINATION share/smgate COMPONENT gateway OPTIONAL)
install(DIRECTORY proto DESTINATION share/smgate COMPONENT gateway FILES_MATCHING PATTERN *.proto)
install(FILES configs/alerts.yml DESTINATION share/smgate COMPONENT gateway OPTIONAL)
install(DIRECTORY configs/cluster DESTINATION share/smgate COMPONENT gateway OPTIONAL)
install(FILES configs/completion/smgate.bash DESTINATION share/bash-completion/completions
        RENAME smgate COMPONENT gateway)
install(FILES configs/completion/_smgate DESTINATION share/zsh/vendor-completions COMPONENT gateway)
# As they lie in the tree, so that the links between them hold.
install(FILES README.md DESTINATION share/doc/smgate COMPONENT gateway)
install(DIRECTORY docs configs DESTINATION share/doc/smgate COMPONENT gateway
        PATTERN completion EXCLUDE)
install(SCRIPT cmake/InstallService.cmake COMPONENT gateway)

# GPU plugins
foreach(vendor cuda hip)
  if(TARGET smgate_gpu_${vendor})
    install(FILES ${PROJECT_BINARY_DIR}/smgate-gpu-${vendor}.so DESTINATION lib/smgate
            COMPONENT ${vendor})
    install(FILES configs/systemd/gpu-${vendor}.conf
            DESTINATION lib/systemd/system/smgate.service.d COMPONENT ${vendor})
  endif()
endforeach()

# The engine and the SDK, for find_package(smgate). They are exported apart, so that a program that
# needs only the engine needs neither protobuf nor gRPC.
function(smgate_export part)
  foreach(target IN LISTS ARGN)
    string(REGEX REPLACE "^smgate_" "" name ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  endforeach()
  install(TARGETS ${ARGN} EXPORT smgate-${part} ARCHIVE DESTINATION lib COMPONENT dev
          INCLUDES DESTINATION include/smgate)
  install(EXPORT smgate-${part} NAMESPACE smgate:: DESTINATION lib/cmake/smgate COMPONENT dev)
endfunction()
smgate_export(engine smgate_engine smgate_base)
smgate_export(sdk smgate_sdk smgate_sdk_proto smgate_envelope smgate_proto)

# What these headers declare is kept in every later release.
function(smgate_publish folder)
  list(TRANSFORM ARGN REPLACE ".+" "${folder}/\\0.h" OUTPUT_VARIABLE headers)
  install(FILES ${headers} DESTINATION include/smgate/${folder} COMPONENT dev)
endfunction()
smgate_publish(base bytes clock encoding random reasons result secret)
smgate_publish(engine engine integrity jobs types)
smgate_publish(envelope types)
smgate_publish(sdk/cpp attachments backend changes connection credential crypto device directory
               errors feed message operator outbox)
install(DIRECTORY ${SMGATE_GENERATED_DIR}/smgate DESTINATION include/smgate COMPONENT dev
        FILES_MATCHING PATTERN *.pb.h PATTERN *.grpc.pb.h EXCLUDE)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(smgate-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/smgate-config.cmake ${PROJECT_BINARY_DIR}/smgate-config-version.cmake
        DESTINATION lib/cmake/smgate COMPONENT dev)
