# The Debian packages, one for each component of Install.cmake. tools/package/deb.sh builds them.

set(SMGATE_PACKAGER "unspecified" CACHE STRING "The packages' Maintainer field: Name <address>")

# A package fits only the release whose libraries it was linked with, so its version names that.
cmake_host_system_information(RESULT system QUERY DISTRIB_ID)
cmake_host_system_information(RESULT release QUERY DISTRIB_VERSION_ID)
string(REGEX REPLACE "[^a-z0-9.]" "" platform "${system}${release}")
set(CPACK_DEBIAN_PACKAGE_RELEASE 1+${platform})
set(same_gateway "smgate (= ${PROJECT_VERSION}-${CPACK_DEBIAN_PACKAGE_RELEASE})")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT ${SMGATE_PACKAGER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "gateway for SM2/SM3/SM4-encrypted messages")
set(CPACK_VERBATIM_VARIABLES ON)
# So that InstallService.cmake sees the real prefix, and can put the settings outside it.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_GATEWAY_PACKAGE_NAME smgate)
set(CPACK_DEBIAN_GATEWAY_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_GATEWAY_PACKAGE_SUGGESTS "bash-completion, smgate-gpu-cuda | smgate-gpu-hip")
set(CPACK_DEBIAN_GATEWAY_DESCRIPTION
    "smgate relays and stores many tenants' encrypted messages. This package has the
server, its command line, its web console and a systemd service.")
set(CPACK_DEBIAN_GATEWAY_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm triggers)
list(TRANSFORM CPACK_DEBIAN_GATEWAY_PACKAGE_CONTROL_EXTRA
     PREPEND ${PROJECT_SOURCE_DIR}/tools/package/debian/)

set(CPACK_DEBIAN_CUDA_PACKAGE_NAME smgate-gpu-cuda)
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS ${same_gateway})
set(CPACK_DEBIAN_CUDA_DESCRIPTION "The plugin for NVIDIA GPUs. It needs NVIDIA's driver.")

set(CPACK_DEBIAN_HIP_PACKAGE_NAME smgate-gpu-hip)
set(CPACK_DEBIAN_HIP_PACKAGE_DEPENDS ${same_gateway})
set(CPACK_DEBIAN_HIP_DESCRIPTION "The plugin for AMD GPUs. It needs the amdgpu driver.")

set(CPACK_DEBIAN_DEV_PACKAGE_NAME libsmgate-dev)
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_PACKAGE_RECOMMENDS
    "libgrpc++-dev, libprotobuf-dev, pkg-config, protobuf-compiler-grpc")
set(CPACK_DEBIAN_DEV_DESCRIPTION
    "The SM engine and the C++ SDK, as static libraries for find_package(smgate).
The SDK also needs the recommended packages.")

include(CPack)
