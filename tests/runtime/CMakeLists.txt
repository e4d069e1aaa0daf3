# Like berth-test-support, it leaves the choice of berth or berth-static to the test.
add_library(berth-test-harness STATIC
  harness/log.c harness/objects.c harness/process.c harness/threads.c)
target_link_libraries(berth-test-harness PUBLIC berth-test-support Threads::Threads)

foreach(name guest misuse process)
  berth_test(${name} SOURCES ${name}_test.c
    LIBRARIES berth-test-harness berth ${CMAKE_DL_LIBS} BACKENDS sim cuda)
endforeach()

berth_test(interrupt SOURCES interrupt_test.c LIBRARIES berth-test-harness berth BACKENDS sim)

berth_test(host-memory SOURCES host_memory_test.c LIBRARIES berth-test-harness berth BACKENDS sim)

berth_test(sweep SOURCES sweep_test.c mixed_program.c LIBRARIES berth-test-harness berth-static)
foreach(symbol malloc calloc realloc aligned_alloc mmap munmap pthread_create sim_backend_open)
  target_link_options(test-sweep PRIVATE LINKER:--wrap=${symbol})
endforeach()

if(BERTH_HAVE_CUDA)
  berth_test(cuda-host SOURCES cuda_host_test.c
    LIBRARIES berth-test-harness berth CUDA::cudart CUDA::cublas ${CMAKE_DL_LIBS} BACKENDS cuda)
  # It takes the card's free memory.
  set_tests_properties(cuda-host.cuda PROPERTIES RUN_SERIAL TRUE)
endif()

if(DLPACK_INCLUDE_DIR)
  berth_test(dlpack SOURCES dlpack_test.c LIBRARIES berth-test-support berth-static)
  berth_test(export SOURCES export_test.c LIBRARIES berth-test-harness berth BACKENDS sim)
  foreach(name dlpack export)
    target_include_directories(test-${name} SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
  endforeach()
endif()
