add_executable(berth-bench
  array.c baseline.c bench.c cell.c check.c main.c nvblas.c operations.c programs.c
  report.c report_json.c report_table.c scope.c timing.c work.c
  suites.c suite_bandwidth.c suite_matmul.c suite_overhead.c suite_placement.c suite_scaling.c
  child.c suite_shim.c suite_solve.c suite_split.c)
add_dependencies(berth-bench berth-blas)
target_link_libraries(berth-bench PRIVATE berth berth-json Threads::Threads ${CMAKE_DL_LIBS} m)

if(BERTH_HAVE_CUDA)
  add_library(berth-bench-cuda MODULE cuda_baselines.c)
  target_link_libraries(berth-bench-cuda PRIVATE
    CUDA::cudart CUDA::cublas CUDA::cusolver ${CMAKE_DL_LIBS})
  set_target_properties(berth-bench-cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(berth-bench berth-bench-cuda)
  install(TARGETS berth-bench-cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

if(BUILD_TESTING)
  foreach(backend none sim)
    add_test(NAME bench.${backend}
      COMMAND berth-bench --quick --json ${CMAKE_CURRENT_BINARY_DIR}/quick-${backend}.json)
    set_tests_properties(bench.${backend} PROPERTIES
      ENVIRONMENT BERTH_BACKEND=${backend} TIMEOUT 300)
  endforeach()
endif()
