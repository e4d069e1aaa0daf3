# When pip builds the wheel: finds, among its build requirements, what other builds take from the
# system.
find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "berth needs the headers of Python 3.11 or later. "
                      "On Debian or Ubuntu: apt-get install python3-dev")
endif()

# Sets `variable` to the path of a file in a Python package, or to nothing if that is not installed.
function(berth_find_in_package variable package file)
  execute_process(COMMAND ${Python_EXECUTABLE} -c
    "from importlib.metadata import files; print(next(f.locate() for f in files('${package}') if f.match('${file}')))"
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT path AND "REQUIRED" IN_LIST ARGN)
    message(FATAL_ERROR "berth needs ${file} from the Python package ${package}. Install the build "
                        "requirements in pyproject.toml, or leave out --no-build-isolation")
  endif()
  set(${variable} "${path}" PARENT_SCOPE)
endfunction()

# Its makers ask that it be copied into a wheel rather than depended on.
berth_find_in_package(openblas scipy-openblas32 lib/libscipy_openblas.so REQUIRED)
berth_find_in_package(openblas_license scipy-openblas32 LICENSE.txt REQUIRED)
install(FILES ${openblas} DESTINATION berth COMPONENT python)
install(FILES ${openblas_license} RENAME libscipy_openblas.LICENSE.txt
  DESTINATION berth COMPONENT python)

berth_find_in_package(dlpack apache-tvm-ffi tvm_ffi/include/dlpack/dlpack.h REQUIRED)
cmake_path(SET DLPACK_INCLUDE_DIR NORMALIZE ${dlpack}/../..)

# uthash has no Python package.
set(BERTH_UTHASH_URL https://github.com/troydhanson/uthash/archive/refs/tags/v2.3.0.tar.gz
  CACHE STRING "Where to fetch uthash 2.3.0 if it is not installed")
find_path(UTHASH_INCLUDE_DIR uthash.h)
if(NOT UTHASH_INCLUDE_DIR)
  set(archive ${PROJECT_BINARY_DIR}/uthash.tar.gz)
  file(DOWNLOAD ${BERTH_UTHASH_URL} ${archive} STATUS outcome TIMEOUT 60 TLS_VERIFY ON)
  file(SHA256 ${archive} digest)
  if(NOT digest STREQUAL e10382ab75518bad8319eb922ad04f907cb20cccb451a3aa980c9d005e661acc)
    list(GET outcome 1 reason)
    string(REPLACE "No error" "its checksum differs" reason "${reason}")
    message(FATAL_ERROR "berth needs uthash, which is not installed and could not be fetched from "
      "${BERTH_UTHASH_URL}: ${reason}. On Debian or Ubuntu: apt-get install uthash-dev")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${PROJECT_BINARY_DIR})
  set(UTHASH_INCLUDE_DIR ${PROJECT_BINARY_DIR}/uthash-2.3.0/src)
endif()

# NVIDIA's packages lack two things that CMake expects of a toolkit: a lib64, and libraries under
# names with no version.
berth_find_in_package(packaged_nvcc nvidia-cuda-nvcc bin/nvcc)
berth_find_in_package(packaged_solver nvidia-cusolver lib/libcusolver.so.*)
if(packaged_nvcc AND packaged_solver AND NOT BERTH_CUDA STREQUAL "OFF")
  include(CheckLanguage)
  check_language(CXX)
  if(NOT CMAKE_CXX_COMPILER)
    message(FATAL_ERROR "berth's CUDA back end needs a C++ compiler. "
                        "On Debian or Ubuntu: apt-get install g++")
  endif()
  cmake_path(SET CUDAToolkit_ROOT NORMALIZE ${packaged_nvcc}/../..)
  set(links ${PROJECT_BINARY_DIR}/cuda-links)
  file(MAKE_DIRECTORY ${links})
  file(GLOB libraries ${CUDAToolkit_ROOT}lib/*.so.* ${CUDAToolkit_ROOT}lib/*.a)
  foreach(library ${libraries})
    string(REGEX REPLACE "^.*/|[.0-9]+$" "" name ${library})
    file(CREATE_LINK ${library} ${links}/${name} SYMBOLIC)
  endforeach()
  list(PREPEND CMAKE_LIBRARY_PATH ${links})
  set(ENV{LIBRARY_PATH} ${links})
  set(BERTH_TOOLKIT_IS_PACKAGED TRUE)
endif()
