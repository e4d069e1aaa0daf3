foreach(name discovery lease memory transfer)
  berth_test(${name} SOURCES ${name}_test.c LIBRARIES berth-test-harness berth BACKENDS sim cuda)
endforeach()
berth_test(host-copy SOURCES host_copy_test.c LIBRARIES berth-test-support berth-static)
