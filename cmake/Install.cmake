# What is installed, and the .deb. Every path within an installation is relative, so it can move.
include(CMakePackageConfigHelpers)

# Sets `variable` to the way from one installed folder to another, such as BINDIR to LIBDIR.
function(berth_relative_path variable from to)
  file(RELATIVE_PATH path ${CMAKE_INSTALL_FULL_${from}} ${CMAKE_INSTALL_FULL_${to}})
  set(${variable} ${path} PARENT_SCOPE)
endfunction()
berth_relative_path(bin_to_lib BINDIR LIBDIR)
berth_relative_path(lib_to_include LIBDIR INCLUDEDIR)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/berth TYPE INCLUDE)
install(TARGETS berth EXPORT berth)
install(TARGETS berth-blas)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/berth)

# libberth opens the plugin from its own folder.
if(TARGET berth-cuda)
  install(TARGETS berth-cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
if(TARGET berth-nvrtc)
  install(TARGETS berth-nvrtc RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

foreach(program berth-cli berth-bench)
  if(TARGET ${program})
    set_target_properties(${program} PROPERTIES
      INSTALL_RPATH $ORIGIN/${bin_to_lib} INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${program})
  endif()
endforeach()

# Outside the exported package, so that finding berth never needs MPI.
if(TARGET berth-mpi)
  set_target_properties(berth-mpi berth-mpi-cli PROPERTIES
    INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS berth-mpi berth-mpi-cli)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/berth)
install(EXPORT berth NAMESPACE berth:: FILE berthConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/berthConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/berthConfigVersion.cmake DESTINATION ${package_dir})

configure_file(${CMAKE_CURRENT_LIST_DIR}/berth.pc.in ${PROJECT_BINARY_DIR}/berth.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/berth.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The berth developers")
  set(CPACK_PACKAGE_DESCRIPTION "A C library and programs that decide where each matrix operation
runs, move the data, keep within GPU memory, and say why.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION math)
  # dpkg-shlibdeps would miss OpenBLAS, which is opened at run time, and demand CUDA, which is optional.
  execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE libc_version ERROR_QUIET)
  string(REGEX MATCH "[0-9.]+" libc_version "${libc_version}")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${libc_version}), libstdc++6, libopenblas0")
  include(CPack)
endif()
