# Installs the systemd unit and its settings. It runs at install time, since they name their paths
# in full and the prefix is known only then.

# smgate_install_text(FILE-IN-CONFIGS PATH)
function(smgate_install_text source path)
  file(READ "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../configs/${source}" text)
  string(REPLACE "/usr/" "${prefix}/" text "${text}")
  string(REPLACE "/etc/smgate/smgate.toml" "${settings}" text "${text}")
  message(STATUS "Installing: $ENV{DESTDIR}${path}")
  file(WRITE "$ENV{DESTDIR}${path}" "${text}")
  file(CHMOD "$ENV{DESTDIR}${path}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
endfunction()

# CMake writes the prefix / as nothing.
if(CMAKE_INSTALL_PREFIX)
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
endif()
if(prefix STREQUAL "/usr")
  set(settings /etc/smgate/smgate.toml)
else()
  set(settings "${prefix}/etc/smgate/smgate.toml")
endif()

smgate_install_text(systemd/smgate.service "${prefix}/lib/systemd/system/smgate.service")
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${prefix}/lib/systemd/system/smgate.service")
# The settings are the operator's: never replaced, and not in the manifest of what to uninstall.
if(EXISTS "$ENV{DESTDIR}${settings}")
  message(STATUS "Keeping: $ENV{DESTDIR}${settings}")
else()
  smgate_install_text(installed.toml "${settings}")
endif()
