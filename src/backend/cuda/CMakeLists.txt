# The CUDA plugin. It needs neither libberth nor, until a GPU is wanted, the driver.

# nvcc spends seconds on CUDA's headers for each file and architecture, so the files with little or
# no device code are compiled as one.
set(light compiled copy device discovery driver errors factor finite handles lane layout nvrtc plugin
  product small_product source translate triangle)
list(TRANSFORM light REPLACE ".+" "#include \"backend/cuda/\\0.cu\"\n")
string(CONCAT includes ${light})
file(CONFIGURE OUTPUT light.cu CONTENT "${includes}")

# The run-time compiler is given the very headers that the interpreter is built from.
foreach(name expression.h exponents.h cuda/apply.cuh cuda/formulas.cuh cuda/merge.cuh
    cuda/reducers.cuh cuda/sweep.cuh cuda/sweep_job.cuh)
  set(path ${PROJECT_SOURCE_DIR}/src/backend/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND sweep_headers "{\"backend/${name}\", R\"header(${text})header\"},\n")
endforeach()
file(CONFIGURE OUTPUT sweep_headers.inc CONTENT "@sweep_headers@" @ONLY)

add_library(berth-cuda MODULE chain.cu sweep.cu ${CMAKE_CURRENT_BINARY_DIR}/light.cu)
target_include_directories(berth-cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(chain.cu sweep.cu PROPERTIES COMPILE_OPTIONS --fmad=false)
target_link_libraries(berth-cuda PRIVATE berth-internal CUDA::cudart CUDA::cublas CUDA::cusolver)

# Unloading it would make CUDA calls, at a time when none may be allowed.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(berth-cuda PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:--no-undefined)
set_target_properties(berth-cuda PROPERTIES
  CUDA_RUNTIME_LIBRARY None LINK_DEPENDS ${exports} BUILD_WITH_INSTALL_RPATH ON)
