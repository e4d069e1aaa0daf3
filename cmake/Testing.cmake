find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

# berth_oracle_sources(file...)
#
# Names test files that spend their time on expected values, in memory of their own. ThreadSanitizer
# leaves them uninstrumented. So they must not synchronise by atomics, and must reach a matrix's
# memory through load_element and store_element, which it does see.
function(berth_oracle_sources)
  if(BERTH_SANITIZE MATCHES thread)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=thread)
  endif()
endfunction()

# berth_test(NAME SOURCES file... [LIBRARIES target...] [BACKENDS none|sim|cuda...])
#
# Builds bin/test-NAME. With BACKENDS it runs once for each, as NAME.BACKEND, with BERTH_BACKEND set.
# Runs on cuda have the label gpu. A program that exits with 77 shows as skipped.
function(berth_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES;BACKENDS")
  add_executable(test-${name} ${test_SOURCES})
  target_include_directories(test-${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_include_directories(test-${name} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
  target_link_libraries(test-${name} PRIVATE ${test_LIBRARIES} ${CMOCKA_LIBRARY} Threads::Threads m)

  set(environment BERTH_CACHE_DIR=${PROJECT_BINARY_DIR}/no-calibration)
  if(BERTH_SANITIZE MATCHES thread) # OpenBLAS is not instrumented, so its threads would look like races
    list(APPEND environment OPENBLAS_NUM_THREADS=1)
  endif()
  if(NOT test_BACKENDS)
    add_test(NAME ${name} COMMAND test-${name})
    set_tests_properties(${name} PROPERTIES
      ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 300)
  endif()
  foreach(backend ${test_BACKENDS})
    add_test(NAME ${name}.${backend} COMMAND test-${name})
    set_tests_properties(${name}.${backend} PROPERTIES
      ENVIRONMENT "${environment};BERTH_BACKEND=${backend}" SKIP_RETURN_CODE 77 TIMEOUT 300)
    if(backend STREQUAL "cuda")
      set_tests_properties(${name}.${backend} PROPERTIES LABELS gpu)
    endif()
  endforeach()
endfunction()
