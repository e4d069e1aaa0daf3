# The run-time compiler. It is given the very headers that the interpreter is built from.
foreach(name expression.h exponents.h philox.h cuda/apply.cuh cuda/formulas.cuh
    cuda/generators.cuh cuda/merge.cuh cuda/reducers.cuh cuda/sweep.cuh cuda/sweep_job.cuh)
  set(path ${PROJECT_SOURCE_DIR}/src/backend/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" text ${bytes})
  string(APPEND sweep_headers "{\"backend/${name}\", \"${text}\"},\n")
endforeach()
file(CONFIGURE OUTPUT sweep_headers.inc CONTENT "@sweep_headers@" @ONLY)

add_executable(berth-nvrtc main.c)
target_include_directories(berth-nvrtc SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}
  ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(berth-nvrtc PRIVATE berth-internal ${CUDA_nvrtc_LIBRARY})
set_target_properties(berth-nvrtc PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "${BERTH_CUDA_RPATH}")
# NVRTC opens its library of built-ins by name. An RPATH serves that search too, unlike a RUNPATH.
if(BERTH_IN_WHEEL)
  target_link_options(berth-nvrtc PRIVATE LINKER:--disable-new-dtags)
endif()
