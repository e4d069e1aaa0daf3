# The check-* scripts, beside these, need builds of their own and so are left to .ci/run.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

set(environment LIBRARY=$<TARGET_FILE:berth> CC=${CMAKE_C_COMPILER} VERSION=${PROJECT_VERSION})
if(TARGET berth-cuda)
  list(JOIN CUDAToolkit_INCLUDE_DIRS : cuda_include)
  list(APPEND environment PLUGIN=$<TARGET_FILE:berth-cuda> CUDA_INCLUDE=${cuda_include})
endif()
if(TARGET berth-mpi)
  find_package(MPI REQUIRED COMPONENTS C)
  list(JOIN MPI_C_INCLUDE_DIRS : mpi_include)
  list(APPEND environment MPI_LIBRARY=$<TARGET_FILE:berth-mpi> MPI_INCLUDE=${mpi_include})
endif()
foreach(name interface layout)
  add_test(NAME package-${name}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(package-${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()

add_test(NAME package-layers COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.py)
set_tests_properties(package-layers PROPERTIES
  ENVIRONMENT "OBJECT_FILES=$<JOIN:$<TARGET_OBJECTS:berth-core>,:>")

berth_test(package-consumer SOURCES consumer/main.c LIBRARIES berth::berth BACKENDS none)
