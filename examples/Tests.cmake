# Runs the examples as tests.
set(no_calibration BERTH_CACHE_DIR=${PROJECT_BINARY_DIR}/no-calibration)

# Adds example-NAME.BACKEND for each back end. These problems are small enough to stay on the CPU,
# so FORCE_GPU sends them to the GPU where the back end has one.
function(example_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "FORCE_GPU;OWN_KERNEL" "" "COMMAND;BACKENDS;ENVIRONMENT")
  if(NOT test_BACKENDS)
    set(test_BACKENDS none sim cuda)
  endif()
  foreach(backend ${test_BACKENDS})
    set(test example-${name}.${backend})
    set(environment ${no_calibration} BERTH_BACKEND=${backend} ${test_ENVIRONMENT})
    if(test_FORCE_GPU AND NOT backend STREQUAL "none")
      list(APPEND environment BERTH_FORCE=gpu)
    endif()
    add_test(NAME ${test} COMMAND ${test_COMMAND})
    set_tests_properties(${test} PROPERTIES
      ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 120)
  endforeach()
  if(NOT cuda IN_LIST test_BACKENDS)
    return()
  endif()
  set_tests_properties(example-${name}.cuda PROPERTIES LABELS gpu)
  if(test_OWN_KERNEL AND BERTH_HAVE_CUDA AND NOT kernels_run_on_cuda)
    set_tests_properties(example-${name}.cuda PROPERTIES DISABLED TRUE)
  endif()
endfunction()

example_test(first FORCE_GPU COMMAND example-first)
# It is too short to know of skipping, so berth's refusal stands in for exit status 77.
set_tests_properties(example-first.cuda PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU")
example_test(placement COMMAND example-placement)
example_test(lease COMMAND example-lease)
example_test(task OWN_KERNEL COMMAND example-task)

set(interpreter ${CMAKE_CURRENT_SOURCE_DIR}/interpreter)

# Each script checks its own results. Other arguments go to example_test.
function(script_test script)
  example_test(interpreter-${script} FORCE_GPU ${ARGN}
    COMMAND example-interpreter ${interpreter}/scripts/${script}.mx)
endfunction()

# A whole program must also keep its data off the bus, and run in less memory than it needs.
function(program_test script memory_limit)
  script_test(${script} ${ARGN})
  set(command ${CMAKE_COMMAND} -DINTERPRETER=$<TARGET_FILE:example-interpreter>
    -DSCRIPT=${interpreter}/scripts/${script}.mx)
  example_test(interpreter-${script}-traffic FORCE_GPU ${ARGN} BACKENDS sim cuda
    COMMAND ${command} -DCHECK=traffic -P ${interpreter}/check_counters.cmake)
  # A CMake script cannot exit with 77.
  set_tests_properties(example-interpreter-${script}-traffic.cuda PROPERTIES
    SKIP_REGULAR_EXPRESSION "This run needs a GPU")
  example_test(interpreter-${script}-small-memory FORCE_GPU BACKENDS sim
    ENVIRONMENT BERTH_MEMORY_LIMIT=${memory_limit}
    COMMAND ${command} -DCHECK=memory -P ${interpreter}/check_counters.cmake)
endfunction()

foreach(script language indexing ridge logistic kmeans)
  script_test(${script})
endforeach()
script_test(functions OWN_KERNEL)
program_test(pca 512K)
program_test(kmeans_plus_plus 192K OWN_KERNEL)
program_test(gaussian_mixture 128K)
program_test(gaussian_process 128K)
program_test(glm 256K)
program_test(multinomial 192K)

# The interpreter, given `script`, must write `pattern` and nothing else.
function(interpreter_test name script pattern)
  add_test(NAME example-interpreter.${name} COMMAND example-interpreter -e "${script}")
  set_tests_properties(example-interpreter.${name} PROPERTIES
    ENVIRONMENT "${no_calibration};BERTH_BACKEND=none" PASS_REGULAR_EXPRESSION "^${pattern}\n$")
endfunction()

interpreter_test(prints_either_layout_by_rows
  "A = 10 * range(2) + range(2)'\nprint A, \"and\", A'" "11 12. 21 22 and 11 21. 12 22")
interpreter_test(names_a_stray_character "x = 1\ny = x ? 2" "script:2: unexpected character '.'")
interpreter_test(names_what_the_parser_expected
  "\n\nx = (1 + 2" "script:3: expected '.' before the end of the script")
interpreter_test(blames_the_line_inside_a_loop
  "for i = 1:2 {\nx = range(2) + y\n}" "script:2: 'y' has no value")
interpreter_test(counts_arguments "x = sum(1, 2, 3)" "script:1: sum takes 1 argument, not 3")
interpreter_test(refuses_a_fractional_size "x = zeros(1.5, 2)" "script:1: a size [^\n]*, not 1.5")
interpreter_test(refuses_a_matrix_as_a_condition
  "assert range(3)" "script:1: a condition must be one number, but is 3x1")
interpreter_test(quotes_a_failed_assertion "assert 0 / 0" "script:1: failed: assert 0 / 0")
interpreter_test(passes_on_a_shape_error
  "A = zeros(3, 4)\nB = A @ zeros(5, 2)" "script:2: matmul: [^\n]*3x4[^\n]*5x2[^\n]*")
interpreter_test(counts_results "a, b = row_sum(1)" "script:1: row_sum gives 1 result, not 2")
interpreter_test(takes_several_results_only_from_a_function
  "a, b = 1" "script:1: only a function can give 2 results")
interpreter_test(refuses_an_axis_where_there_is_none
  "x = row_exp(1)" "script:1: there is no function 'row_exp'")
interpreter_test(refuses_a_third_subscript "x = 1[1, 1, 1]" "script:1: expected '.', but found ','")
interpreter_test(refuses_a_range_past_the_end
  "x = zeros(2, 3)[:, 2:4]" "script:1: columns 2:4 are not a range within 1:3")
interpreter_test(refuses_to_update_what_has_no_value "x[1] = 2" "script:1: 'x' has no value")
interpreter_test(reports_a_bad_index_at_the_read
  "x = range(3)\nx[range(4)] = 0\nassert sum(x)" "script:3: put: [^\n]*3[^\n]*")
interpreter_test(reports_a_failed_factorisation_at_the_read
  "L = cholesky(ones(2, 2))\nprint L" "script:2: cholesky: [^\n]*pivot[^\n]*")
interpreter_test(refuses_a_matrix_of_edges
  "x = bucket(1, ones(2, 2))" "script:1: bucket: [^\n]*, but are 2x2")
string(REPEAT "(" 1000 parentheses)
interpreter_test(refuses_deep_nesting "x = ${parentheses}" "script:1: nested more than 200 deep")
string(REPEAT "1 + " 1000 terms)
interpreter_test(refuses_a_deep_chain "x = ${terms}1" "script:1: nested more than 200 deep")
