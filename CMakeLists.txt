cmake_minimum_required(VERSION 3.22)
project(berth VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Places linear algebra on GPUs and the CPU")

set(BERTH_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set(BERTH_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
option(BERTH_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
set(BERTH_IN_WHEEL 0)
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  set(BERTH_IN_WHEEL 1)
  include(cmake/Wheel.cmake)
endif()
include(cmake/Cuda.cmake)

add_subdirectory(src)
# A project that embeds berth has a BUILD_TESTING of its own, and wants none of these.
if(PROJECT_IS_TOP_LEVEL)
  if(NOT BERTH_SANITIZE) # the interpreter is not instrumented
    add_subdirectory(python)
  endif()
  option(BUILD_TESTING "Build the tests" ON)
  if(BUILD_TESTING)
    enable_testing()
    include(cmake/Testing.cmake)
    add_subdirectory(tests)
  endif()
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
include(cmake/Install.cmake)
