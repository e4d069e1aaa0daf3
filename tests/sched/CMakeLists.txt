foreach(name batch order placement residency task)
  berth_test(${name} SOURCES ${name}_test.c LIBRARIES berth-test-harness berth BACKENDS sim cuda)
endforeach()
berth_test(backlog SOURCES backlog_test.c LIBRARIES berth-test-harness berth BACKENDS sim)
berth_test(retry SOURCES retry_test.c LIBRARIES berth-test-harness berth BACKENDS sim)

add_library(berth-test-workload STATIC workload/accesses.c workload/fusable.c workload/operands.c
  workload/operations.c workload/verdicts.c workload/workload.c)
target_link_libraries(berth-test-workload PUBLIC berth-test-harness)
berth_oracle_sources(workload/operands.c workload/operations.c)
berth_test(property SOURCES property_test.c LIBRARIES berth-test-workload berth BACKENDS sim cuda)
berth_test(soak SOURCES soak_test.c LIBRARIES berth-test-workload berth BACKENDS sim)
