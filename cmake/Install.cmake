# The installed tree and its Debian package.
#
# The layout is the build's: bin/ and lib/ side by side. Every file finds the
# others from its own place, so the tree can move. For an older LLVM, those two
# lie in lib/nestfold-19 or the like, and all else has that name.

include(CMakePackageConfigHelpers)

set(name nestfold)
set(home "")
if(NOT NESTFOLD_LLVM EQUAL 22)
  set(name nestfold-${NESTFOLD_LLVM})
  set(home lib/${name}/)
endif()

set(generated ${PROJECT_BINARY_DIR}/install)
configure_file(cmake/nestfoldConfig.cmake.in ${generated}/nestfoldConfig.cmake @ONLY)
configure_file(cmake/nestfold.pc.in ${generated}/nestfold.pc @ONLY)
configure_file(docs/nestfold.1.in ${generated}/nestfold.1 @ONLY)
# The project that uses it may be for any target.
write_basic_package_version_file(${generated}/nestfoldConfigVersion.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

set_target_properties(nestfold nestfold-command PROPERTIES
  INSTALL_RPATH ${LLVM_LIBRARY_DIR} BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS nestfold DESTINATION ${home}lib)
install(TARGETS nestfold-command DESTINATION ${home}bin)
# By this name, the launcher of another version finds it.
file(CREATE_LINK ../${home}bin/nestfold ${generated}/nestfold-${NESTFOLD_LLVM} SYMBOLIC)
install(FILES ${generated}/nestfold-${NESTFOLD_LLVM} DESTINATION bin)
install(FILES ${generated}/nestfoldConfig.cmake ${generated}/nestfoldConfigVersion.cmake
              cmake/Optimize.cmake
        DESTINATION lib/cmake/${name})
install(FILES ${generated}/nestfold.pc DESTINATION lib/pkgconfig RENAME ${name}.pc)
# Builds keep pkg-config's flags across an upgrade, so the stamps that tell
# caches of a new plugin are in response files.
install(CODE "
  file(SHA1 [[$<TARGET_FILE:nestfold>]] stamp)
  file(CONFIGURE OUTPUT [[${generated}/compile.rsp]] CONTENT -B/dev/null/nestfold-\${stamp})
  file(CONFIGURE OUTPUT [[${generated}/link.rsp]] CONTENT -mllvm=-nestfold-stamp=\${stamp})")
install(FILES ${generated}/compile.rsp ${generated}/link.rsp DESTINATION ${home}lib/nestfold)
install(FILES ${generated}/nestfold.1 DESTINATION share/man/man1 RENAME ${name}.1)
install(DIRECTORY docs/ DESTINATION share/doc/${name} PATTERN *.in EXCLUDE)
install(FILES LICENSE DESTINATION share/doc/${name} RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME ${name})
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The nestfold developers")
set(CPACK_PACKAGE_DESCRIPTION
"A plugin for clang, clang++ and flang that flattens, rerolls, reorders and
tiles loop nests, with a command that launches the compiler, explains what
happened to each loop and checks the result.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps takes libLLVM for a private library, since it is on the run path.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-${LLVM_VERSION_MAJOR}, libllvm${LLVM_VERSION_MAJOR}")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS lld-${LLVM_VERSION_MAJOR})
set(CPACK_DEBIAN_PACKAGE_SUGGESTS flang-${LLVM_VERSION_MAJOR})
include(CPack)
