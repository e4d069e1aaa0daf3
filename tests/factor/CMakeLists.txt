# The factorisations and their solves, through the public API alone. Runs on sim and cuda also cover the CPU.
add_library(berth-test-factor STATIC
  algebra.c housing.c ratios.c routines.c routines_qr.c routines_spectral.c routines_triangular.c
  specimen.c sweep.c trial.c venue.c)
target_link_libraries(berth-test-factor PUBLIC berth-test-ops)
berth_oracle_sources(algebra.c ratios.c specimen.c)

foreach(name accuracy forms tiles panels failures signs rank report)
  berth_test(factor-${name} SOURCES ${name}_test.c LIBRARIES berth-test-factor BACKENDS sim cuda)
endforeach()
berth_test(factor-arguments SOURCES arguments_test.c LIBRARIES berth-test-factor BACKENDS none)
berth_test(factor-parts SOURCES parts_test.c LIBRARIES berth-test-ops Threads::Threads
  BACKENDS sim)
berth_test(factor-faults SOURCES faults_test.c LIBRARIES berth-test-factor BACKENDS sim)
foreach(name large tall)
  berth_test(factor-${name} SOURCES ${name}_test.c LIBRARIES berth-test-factor BACKENDS cuda)
endforeach()

if(NOT BERTH_SANITIZE)
  berth_test(factor-stiffness SOURCES stiffness_test.c
    LIBRARIES berth-test-factor berth-io BACKENDS none cuda)
endif()
