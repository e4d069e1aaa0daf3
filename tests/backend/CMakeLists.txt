add_library(cpu-fixture OBJECT cpu_fixture.c)
target_include_directories(cpu-fixture SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
target_link_libraries(cpu-fixture PUBLIC berth-internal)

foreach(part blas product expression functions reduce fused chain factor shortest)
  berth_test(cpu-${part} SOURCES cpu_${part}.c LIBRARIES cpu-fixture berth-cpu berth-base)
endforeach()
berth_test(sim-kernels SOURCES sim_kernels.c LIBRARIES cpu-fixture berth-static)

# It stands in for the plugin, so it lies where that does.
if(TARGET berth-nvrtc)
  berth_test(cuda-source SOURCES cuda_source.cu LIBRARIES berth-internal)
  add_dependencies(test-cuda-source berth-nvrtc)
  set_target_properties(test-cuda-source PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
endif()
