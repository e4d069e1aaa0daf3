# The operations, through the public API alone.
add_library(berth-test-ops STATIC places.c problem.c reference.c)
target_link_libraries(berth-test-ops PUBLIC berth-test-support berth)
berth_oracle_sources(conditioning.c float32_rank.c problem.c reference.c solve.c solve_extremes.c)

add_subdirectory(conformance)

foreach(name answers rounding reduce_extremes solve conditioning solve_extremes arguments)
  string(REPLACE _ - test ops-${name})
  berth_test(${test} SOURCES ${name}.c LIBRARIES berth-test-ops BACKENDS none sim cuda)
endforeach()

find_library(OPENBLAS_LIBRARY openblas REQUIRED)
berth_test(ops-float32-rank SOURCES float32_rank.c
  LIBRARIES berth-test-ops ${OPENBLAS_LIBRARY} BACKENDS none sim cuda)
set_tests_properties(ops-float32-rank.cuda PROPERTIES TIMEOUT 900)

berth_test(ops-huge SOURCES huge.c LIBRARIES berth-test-ops BACKENDS cuda)
set_tests_properties(ops-huge.cuda PROPERTIES RUN_SERIAL TRUE)

if(BERTH_HAVE_CUDA)
  berth_test(ops-tf32 SOURCES tf32.c LIBRARIES berth-test-ops CUDA::cublas BACKENDS cuda)
endif()

if(DLPACK_INCLUDE_DIR)
  berth_test(ops-pitched SOURCES pitched.c LIBRARIES berth-test-ops BACKENDS none sim cuda)
  target_include_directories(test-ops-pitched SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
endif()
