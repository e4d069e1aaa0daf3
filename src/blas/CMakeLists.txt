add_library(berth-blas SHARED
  factor.c host.c objects.c offload.c product.c route.c routines.c statistics.c)
target_include_directories(berth-blas PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(berth-blas PRIVATE berth::berth Threads::Threads ${CMAKE_DL_LIBS} m)
set_target_properties(berth-blas PROPERTIES INSTALL_RPATH $ORIGIN)
