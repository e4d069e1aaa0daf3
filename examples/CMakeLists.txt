# Each example is bin/example-NAME, sees only the public headers, and checks its own results.
add_library(examples-support STATIC common/support.c)
target_include_directories(examples-support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(examples-support PUBLIC berth::berth m)

add_library(examples-kernel STATIC common/kernel.c)
target_link_libraries(examples-kernel PUBLIC examples-support PRIVATE Threads::Threads)

function(berth_example name library)
  add_executable(example-${name} ${ARGN})
  target_link_libraries(example-${name} PRIVATE ${library})
endfunction()

berth_example(first berth::berth first.c)
berth_example(placement examples-support placement.c)
berth_example(lease examples-support lease.c)
berth_example(task examples-kernel task.c)
berth_example(interpreter examples-kernel
  interpreter/algebra.c interpreter/bucket.c interpreter/builtins.c interpreter/data.c
  interpreter/elementwise.c interpreter/error.c interpreter/evaluator.c interpreter/generators.c
  interpreter/indices.c interpreter/lexer.c interpreter/main.c interpreter/parser.c
  interpreter/subscript.c interpreter/value.c interpreter/variables.c)

if(BERTH_HAVE_CUDA)
  target_compile_definitions(example-lease PRIVATE EXAMPLES_HAVE_CUDA)
  target_link_libraries(example-lease PRIVATE CUDA::cublas)
endif()
# cudaLibraryLoadData came with CUDA 12.8.
if(BERTH_HAVE_CUDA AND TARGET CUDA::nvrtc AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  set(kernels_run_on_cuda TRUE)
  target_compile_definitions(examples-kernel PRIVATE EXAMPLES_HAVE_NVRTC)
  target_link_libraries(examples-kernel PRIVATE CUDA::cudart CUDA::nvrtc)
endif()

if(BUILD_TESTING)
  include(Tests.cmake)
endif()
