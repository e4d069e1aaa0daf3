# libFuzzer targets; ./run builds and runs them. Without BERTH_FUZZ they are only compiled, so that
# they keep up with the code and the linters see them.
option(BERTH_FUZZ "Build the libFuzzer targets (needs clang and BERTH_SANITIZE)" OFF)

if(NOT BERTH_FUZZ)
  add_library(fuzz-sources OBJECT market.c npy.c options.c reading.c table.c)
  target_link_libraries(fuzz-sources PRIVATE berth-io)
  return()
endif()
if(NOT CMAKE_C_COMPILER_ID MATCHES Clang OR NOT BERTH_SANITIZE)
  message(FATAL_ERROR "BERTH_FUZZ needs clang and, say, -DBERTH_SANITIZE=address,undefined")
endif()

foreach(parser berth-io berth-base)
  target_compile_options(${parser} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()

foreach(format market table npy)
  add_executable(fuzz-${format} ${format}.c reading.c)
  target_link_libraries(fuzz-${format} PRIVATE berth-io -fsanitize=fuzzer)
endforeach()
add_executable(fuzz-options options.c)
target_link_libraries(fuzz-options PRIVATE berth-base -fsanitize=fuzzer)
