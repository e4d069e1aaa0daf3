# Links no berth library itself, so that a test may choose berth or berth-static.
add_library(berth-test-support STATIC asserts.c generator.c matrices.c setup.c)
target_include_directories(berth-test-support PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(berth-test-support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_link_libraries(berth-test-support PUBLIC ${CMOCKA_LIBRARY} m)
berth_oracle_sources(asserts.c generator.c)
