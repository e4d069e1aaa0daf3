add_library(berth-test-pieces STATIC fixture.c)
target_link_libraries(berth-test-pieces PUBLIC berth-test-harness)

function(pieces_test name)
  berth_test(pieces-${name} SOURCES ${name}_test.c
    LIBRARIES berth-test-pieces berth-test-ops berth-test-workload berth BACKENDS ${ARGN})
endfunction()

foreach(name residency folds stores solve views order property)
  pieces_test(${name} sim cuda)
endforeach()
foreach(name shares loss leases)
  pieces_test(${name} sim)
endforeach()
if(DLPACK_INCLUDE_DIR)
  pieces_test(gather sim cuda)
  target_include_directories(test-pieces-gather SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
endif()

berth_test(pieces-region SOURCES region_test.c LIBRARIES berth-test-support berth-static)
