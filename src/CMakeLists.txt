find_path(UTHASH_INCLUDE_DIR uthash.h REQUIRED)

# What every part of the library is compiled with.
add_library(berth-internal INTERFACE)
target_include_directories(berth-internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(berth-internal SYSTEM INTERFACE ${UTHASH_INCLUDE_DIR})
target_compile_definitions(berth-internal INTERFACE
  HASH_NONFATAL_OOM=1 BERTH_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(berth-internal INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)

function(berth_objects name)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PUBLIC berth-internal)
endfunction()

berth_objects(berth-base base)
add_subdirectory(backend/cpu)
berth_objects(berth-core backend backend/sim pool storage plan data task place exec fuse sched
  matrix ops runtime)
set_property(SOURCE backend/plugin.c PROPERTY COMPILE_DEFINITIONS BERTH_IN_WHEEL=${BERTH_IN_WHEEL})
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(DLPACK_INCLUDE_DIR)
  set_source_files_properties(runtime/dlpack.c PROPERTIES
    COMPILE_DEFINITIONS BERTH_HAVE_DLPACK INCLUDE_DIRECTORIES ${DLPACK_INCLUDE_DIR})
endif()
set(objects $<TARGET_OBJECTS:berth-base> $<TARGET_OBJECTS:berth-cpu> $<TARGET_OBJECTS:berth-core>)

add_library(berth SHARED ${objects})
add_library(berth::berth ALIAS berth)
target_include_directories(berth PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(berth PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
# Its fork, exit and thread-exit handlers must outlive a dlclose.
target_link_options(berth PRIVATE LINKER:-z,nodelete)
set_target_properties(berth PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The same code with its inner names reachable, for tests.
add_library(berth-static STATIC EXCLUDE_FROM_ALL ${objects})
target_link_libraries(berth-static PUBLIC berth-internal)

if(BERTH_HAVE_CUDA)
  add_subdirectory(backend/cuda)
endif()
add_subdirectory(blas)
add_subdirectory(io)
add_subdirectory(cli)
add_subdirectory(mpi)
