# What `cmake --install` lays out. The packages are made from the same rules.
include(GNUInstallDirs)
set(here ${CMAKE_CURRENT_LIST_DIR})
set(data ${CMAKE_INSTALL_DATADIR}/gdr-doctor)

install(TARGETS gdr-doctor)
install(FILES ${here}/gdr-doctor.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${here}/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME gdr-doctor)
install(DIRECTORY ${here}/schemas DESTINATION ${data})
install(DIRECTORY ${here}/examples DESTINATION ${data} USE_SOURCE_PERMISSIONS)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${here}/THIRD-PARTY.md
        DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(debian_name_x86_64 amd64)
set(debian_name_aarch64 arm64)
set(CPACK_GENERATOR TGZ DEB RPM)
set(CPACK_PACKAGE_CONTACT "The gdr-doctor authors")
set(CPACK_PACKAGE_VENDOR "The gdr-doctor authors")
set(CPACK_PACKAGE_DESCRIPTION "Runs ordered checks, proves the result by a loopback RDMA transfer on\nreal GPU memory, and names the cause and its fix.")
set(CPACK_PACKAGE_FILE_NAME gdr-doctor-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# The libraries are loaded at run time, so no scanner sees them and none is required.
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${debian_name_${CMAKE_SYSTEM_PROCESSOR}})
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libibverbs1, ibverbs-providers, libkmod2, libpci3, libarchive13, libssl3 | libssl3t64 | libssl1.1")

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RPM_PACKAGE_LICENSE MIT)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_COMPRESSION_TYPE xz)
set(CPACK_RPM_PACKAGE_AUTOREQ no)  # it would require the examples' interpreters
set(CPACK_RPM_PACKAGE_REQUIRES "glibc >= 2.28")
# CPack ignores CPACK_RPM_PACKAGE_RECOMMENDS. And rpm must not strip or rewrite the binary.
set(CPACK_RPM_SPEC_MORE_DEFINE "Recommends: libibverbs, kmod-libs, pciutils-libs, libarchive, openssl-libs\n%define __os_install_post %{nil}\n%define _build_id_links none")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/share/man /usr/share/man/man1 /usr/share/bash-completion /usr/share/bash-completion/completions)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
