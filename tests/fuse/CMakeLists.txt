add_library(berth-test-fuse STATIC fixture.c gradient.c program/crowded.c
  program/draw.c program/operands.c program/oracle.c program/print.c program/run.c program/tour.c)
target_link_libraries(berth-test-fuse PUBLIC berth-test-harness berth-test-formulas)

function(fusion_test name)
  berth_test(fuse-${name} SOURCES ${name}_test.c LIBRARIES berth-test-fuse berth BACKENDS ${ARGN})
endfunction()

foreach(name anywhere bits cases generators places product)
  fusion_test(${name} none sim cuda)
endforeach()
fusion_test(outputs sim cuda)
fusion_test(compiled cuda)
fusion_test(process cuda)
if(DLPACK_INCLUDE_DIR)
  fusion_test(waits none sim cuda)
  target_include_directories(test-fuse-waits SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
endif()
