foreach(name discovery lease memory transfer)
  berth_test(${name} SOURCES ${name}_test.c LIBRARIES berth-test-harness berth BACKENDS sim cuda)
endforeach()
