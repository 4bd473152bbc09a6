# This says what is installed, and describes the two packages that scripts/package makes of it.
install(TARGETS mextop)
# The CUDA driver can load the GPU agent only from a file.
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/mextop-gpu.so DESTINATION lib/mextop)
install(FILES man/mextop.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES completions/mextop.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME mextop)
set(MEXTOP_ZSH_FOLDER site-functions CACHE STRING "Where zsh looks for completions; Debian's has vendor-completions")
install(FILES completions/mextop.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${MEXTOP_ZSH_FOLDER} RENAME _mextop)

if(MEXTOP_BUNDLE)
  # RPATH, unlike the newer RUNPATH, also serves the libraries' own needs, and comes before MATLAB's LD_LIBRARY_PATH.
  set_target_properties(mextop PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/mextop")
  target_link_options(mextop PRIVATE LINKER:--disable-new-dtags)
  install(CODE "set(program \"$<TARGET_FILE:mextop>\")\nset(docs \"${CMAKE_INSTALL_DOCDIR}\")")
  install(SCRIPT cmake/Bundle.cmake)
endif()

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "live profiler for the native code inside MATLAB, Octave, R and Python")
set(CPACK_PACKAGE_DESCRIPTION "Shows which MEX files, R routines and Python extensions are called, and their hot lines.")
set(CPACK_PACKAGE_CONTACT "The mextop project")
set(CPACK_PACKAGE_FILE_NAME mextop-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
