add_library(berth-test-pieces STATIC fixture.c)
target_link_libraries(berth-test-pieces PUBLIC berth-test-harness)
berth_oracle_sources(fixture.c folds_test.c property_test.c residency_test.c solve_test.c
  stores_test.c views_test.c)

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
