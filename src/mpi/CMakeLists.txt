# Built where MPI is found. Its libraries are not instrumented, so sanitized builds leave it out.
if(NOT BERTH_SANITIZE)
  find_package(MPI 3.0 COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  return()
endif()

add_library(berth-mpi SHARED
  bind.c call.c exchange.c factors.c job.c product.c reduce.c scratch.c settle.c solve.c status.c
  tsqr.c)
add_library(berth::mpi ALIAS berth-mpi)
target_include_directories(berth-mpi PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(berth-mpi PUBLIC berth::berth MPI::MPI_C PRIVATE m)
set_target_properties(berth-mpi PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

add_executable(berth-mpi-cli program/check.c program/links.c program/main.c program/solve.c)
target_link_libraries(berth-mpi-cli PRIVATE berth::mpi berth-io berth-json ${CMAKE_DL_LIBS} m)
set_target_properties(berth-mpi-cli PROPERTIES OUTPUT_NAME berth-mpi)
