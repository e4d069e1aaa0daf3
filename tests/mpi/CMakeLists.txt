find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_package(MPI REQUIRED COMPONENTS C)

# Lets Open MPI 4 and 5 run as root, over shared memory, with more ranks than cores. Other MPIs
# ignore these.
set(environment BERTH_CACHE_DIR=${PROJECT_BINARY_DIR}/no-calibration
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none)

function(mpi_test name backend)
  add_test(NAME mpi-${name}.${backend} COMMAND ${ARGN})
  set_tests_properties(mpi-${name}.${backend} PROPERTIES PROCESSORS 2 SKIP_RETURN_CODE 77
    ENVIRONMENT "${environment};BERTH_BACKEND=${backend}" TIMEOUT 300)
  if(backend STREQUAL "cuda")
    set_tests_properties(mpi-${name}.${backend} PROPERTIES LABELS gpu RUN_SERIAL TRUE)
  endif()
endfunction()

foreach(name answers binding card)
  add_executable(test-mpi-${name} ${name}.c ranks.c)
  target_link_libraries(test-mpi-${name} PRIVATE berth::mpi berth-test-support berth-io)
endforeach()
target_compile_definitions(test-mpi-answers PRIVATE NIST="${PROJECT_SOURCE_DIR}/data/nist")

set(launch ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
foreach(ranks 1 3 4)
  mpi_test(answers-${ranks} sim ${launch} ${ranks} $<TARGET_FILE:test-mpi-answers>)
endforeach()
mpi_test(binding sim ${launch} 4 $<TARGET_FILE:test-mpi-binding>)
mpi_test(card sim ${launch} 4 $<TARGET_FILE:test-mpi-card>)
if(BERTH_HAVE_CUDA)
  mpi_test(card cuda ${launch} 4 $<TARGET_FILE:test-mpi-card>)
endif()

add_library(test-mpi-corrupter MODULE corrupter.c)
target_link_libraries(test-mpi-corrupter PRIVATE MPI::MPI_C)
mpi_test(program sim ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/program_test.py
  $<TARGET_FILE:berth-mpi-cli> $<TARGET_FILE:test-mpi-corrupter> ${launch})
