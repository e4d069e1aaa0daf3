# The Python package. pip builds it as a wheel; any other build that can leaves it in lib/python.
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND OR NOT DLPACK_INCLUDE_DIR)
  if(SKBUILD)
    message(FATAL_ERROR "The Python package needs the headers of Python 3.11 or later and of "
                        "DLPack. On Debian or Ubuntu: apt-get install python3-dev libdlpack-dev")
  endif()
  return()
endif()

set(package ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python/berth)
add_library(berth-python MODULE src/buffer.c src/calls.c src/export.c src/import.c src/lease.c
  src/matrix.c src/module.c src/operations.c)
target_compile_definitions(berth-python PRIVATE Py_LIMITED_API=0x030B0000)
target_include_directories(berth-python SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(berth-python PRIVATE berth Python::Module)
set_target_properties(berth-python PROPERTIES PREFIX "" OUTPUT_NAME _berth SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
foreach(module __init__ _foreign _protocols)
  configure_file(berth/${module}.py ${package}/${module}.py COPYONLY)
endforeach()

if(SKBUILD)
  # A wheel holds no links, so the library goes in once, under the name that the loader asks for.
  install(TARGETS berth-python DESTINATION berth COMPONENT python)
  install(FILES $<TARGET_FILE:berth> RENAME $<TARGET_SONAME_FILE_NAME:berth>
    DESTINATION berth COMPONENT python)
  if(TARGET berth-cuda)
    add_dependencies(berth-python berth-cuda)
    install(TARGETS berth-cuda DESTINATION berth COMPONENT python)
  endif()
  if(TARGET berth-nvrtc)
    install(TARGETS berth-nvrtc DESTINATION berth COMPONENT python)
  endif()
endif()
