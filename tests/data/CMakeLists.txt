# The data operations. Every mix of type, layout and aliasing is tried by the conformance test.
add_library(berth-test-data STATIC exact.c sweep.c)
target_link_libraries(berth-test-data PUBLIC berth-test-trials)

function(data_test name)
  string(REPLACE _ - test data-${name})
  berth_test(${test} SOURCES ${name}_test.c LIBRARIES berth-test-data BACKENDS ${ARGN})
endfunction()

# These run on the CPU too, whatever the back end.
foreach(name lines indices generators functions)
  data_test(${name} sim cuda)
endforeach()
data_test(arguments none sim)
data_test(room sim cuda)
data_test(faults sim)
data_test(line_shapes cuda)
data_test(index_shapes cuda)
