# A sanitizer's runtime has to be the first library of a process, so nothing can be preloaded.
if(BERTH_SANITIZE)
  return()
endif()
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_library(OPENBLAS_LIBRARY openblas REQUIRED)

add_executable(blas-calls calls.c)
target_include_directories(blas-calls PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(blas-calls PRIVATE berth-test-support berth ${OPENBLAS_LIBRARY} m)
set_target_properties(blas-calls PROPERTIES ENABLE_EXPORTS ON) # its xerbla_

set(environment PROGRAM=$<TARGET_FILE:berth-cli> CALLS=$<TARGET_FILE:blas-calls>
  BERTH_CACHE_DIR=${PROJECT_BINARY_DIR}/no-calibration OPENBLAS_NUM_THREADS=1)
foreach(name shim netlib engines)
  foreach(backend sim cuda)
    add_test(NAME blas-${name}.${backend}
      COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
    set_tests_properties(blas-${name}.${backend} PROPERTIES
      ENVIRONMENT "${environment};BERTH_BACKEND=${backend}" SKIP_RETURN_CODE 77 TIMEOUT 300)
  endforeach()
  set_tests_properties(blas-${name}.cuda PROPERTIES LABELS gpu)
endforeach()
