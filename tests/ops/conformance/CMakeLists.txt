add_library(berth-test-formulas STATIC formulas.c)
target_link_libraries(berth-test-formulas PUBLIC berth-test-support)

add_library(berth-test-trials STATIC families.c memory.c run.c series.c
  operations.c oracles.c data_operations.c data_oracles.c factor_operations.c factor_oracles.c)
target_link_libraries(berth-test-trials PUBLIC berth-test-formulas berth-test-ops Threads::Threads)

berth_oracle_sources(formulas.c oracles.c data_oracles.c factor_oracles.c)
berth_test(conformance SOURCES main.c LIBRARIES berth-test-trials BACKENDS none sim cuda)
