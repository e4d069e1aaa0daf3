# Builds an earlier release's examples against its headers, and links them with today's installed
# library. That release's own CMake files say which tests to run, and what they must print.
#
# RELEASE is its version, and RELEASE_DIR a scratch copy of its files. BERTH_BUILD is today's build.
cmake_minimum_required(VERSION 3.22)
project(release LANGUAGES C)
include(CTest)

find_package(berth ${RELEASE} REQUIRED)
set_target_properties(berth::berth PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${RELEASE_DIR}/include)

# What the release's files expect of the project around them.
set(PROJECT_SOURCE_DIR ${RELEASE_DIR})
include(${RELEASE_DIR}/cmake/Compiler.cmake)
find_package(CUDAToolkit 12 QUIET)
set(BERTH_HAVE_CUDA ${CUDAToolkit_FOUND})
add_subdirectory(${RELEASE_DIR}/examples examples)

# Without NumPy the Python tests would all be skipped, and so prove nothing.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import numpy" COMMAND_ERROR_IS_FATAL ANY)

# Today's Python package and berth-bench stand in for the release's, which are not built.
file(WRITE ${RELEASE_DIR}/python/CMakeLists.txt "add_custom_target(berth-python)\n")
add_subdirectory(${RELEASE_DIR}/python python)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${BERTH_BUILD}/lib)
add_executable(berth-bench IMPORTED)
set_target_properties(berth-bench PROPERTIES IMPORTED_LOCATION ${BERTH_BUILD}/bin/berth-bench)
add_subdirectory(${RELEASE_DIR}/tests/python python-tests)
