# Runs the examples as tests.
set(no_calibration BERTH_CACHE_DIR=${PROJECT_BINARY_DIR}/no-calibration)

# Adds example-NAME.BACKEND for each back end. These problems are small enough to stay on the CPU,
# so FORCE_GPU sends them to the GPU where the back end has one.
function(example_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "FORCE_GPU;OWN_KERNEL" "" "COMMAND")
  foreach(backend none sim cuda)
    set(test example-${name}.${backend})
    set(environment ${no_calibration} BERTH_BACKEND=${backend})
    if(test_FORCE_GPU AND NOT backend STREQUAL "none")
      list(APPEND environment BERTH_FORCE=gpu)
    endif()
    add_test(NAME ${test} COMMAND ${test_COMMAND})
    set_tests_properties(${test} PROPERTIES
      ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 120)
  endforeach()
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
foreach(script language ridge logistic kmeans)
  example_test(interpreter-${script} FORCE_GPU OWN_KERNEL
    COMMAND example-interpreter ${CMAKE_CURRENT_SOURCE_DIR}/interpreter/scripts/${script}.mx)
endforeach()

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
string(REPEAT "(" 1000 parentheses)
interpreter_test(refuses_deep_nesting "x = ${parentheses}" "script:1: nested more than 200 deep")
string(REPEAT "1 + " 1000 terms)
interpreter_test(refuses_a_deep_chain "x = ${terms}1" "script:1: nested more than 200 deep")
