# Runs a script that is forced to a GPU, and checks berth's counters afterwards.
#
# usage: cmake -DINTERPRETER=PROGRAM -DSCRIPT=FILE -DCHECK=traffic|memory -P check_counters.cmake
cmake_minimum_required(VERSION 3.22)

# Runs the script with `scale` times as many rows, and sets a variable for each counter.
function(run_script scale)
  file(READ ${SCRIPT} text)
  if(NOT text MATCHES "\nn = ")
    message(FATAL_ERROR "${SCRIPT} does not set its number of rows, n")
  endif()
  string(REPLACE "\nn = " "\nn = ${scale} * " text "${text}")
  set(ENV{BERTH_STATS} 1)
  execute_process(COMMAND ${INTERPRETER} -e "${text}" RESULT_VARIABLE status ERROR_VARIABLE log)
  message("${log}")
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "the script ended with ${status}")
  endif()
  foreach(counter ops_cpu ops_split evictions bytes_to_device bytes_to_host)
    if(NOT log MATCHES "berth: ${counter} +([0-9]+)")
      message(FATAL_ERROR "the summary lacks ${counter}")
    endif()
    set(${counter} ${CMAKE_MATCH_1} PARENT_SCOPE)
  endforeach()
endfunction()

# The data is made on the GPU, so the bound is on the whole run. It is the same at both sizes, and
# less than a single column of the data.
function(check_traffic)
  set(most_bytes 1024)
  foreach(scale 1 3)
    run_script(${scale})
    math(EXPR bytes "${bytes_to_device} + ${bytes_to_host}")
    if(bytes GREATER most_bytes OR ops_cpu GREATER 0)
      message(FATAL_ERROR "${bytes} bytes crossed the bus, where ${most_bytes} may, "
        "and ${ops_cpu} operations ran on the CPU")
    endif()
  endforeach()
endfunction()

function(check_memory)
  run_script(1)
  if(ops_split EQUAL 0 OR evictions EQUAL 0)
    message(FATAL_ERROR "the memory limit is too high to make berth both split and evict")
  endif()
endfunction()

cmake_language(CALL check_${CHECK})
