berth_test(options SOURCES options_test.c LIBRARIES berth-test-harness berth)

foreach(name parallel thread)
  berth_test(${name} SOURCES ${name}_test.c LIBRARIES berth-test-harness berth-test-support berth-static)
endforeach()
berth_test(status SOURCES status_test.c LIBRARIES berth-test-support berth-static)
berth_test(timeline SOURCES timeline_test.c LIBRARIES berth-test-harness berth-test-support berth-static BACKENDS sim)
