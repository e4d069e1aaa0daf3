# The CUDA plugin. It needs neither libberth nor, until a GPU is wanted, the driver.
add_library(berth-cuda MODULE
  device.cu discovery.cu driver.cu errors.cu lane.cu plugin.cu
  factor.cu map.cu product.cu reduce.cu triangle.cu)
target_link_libraries(berth-cuda PRIVATE berth-internal CUDA::cudart CUDA::cublas CUDA::cusolver)

# Unloading it would make CUDA calls, at a time when none may be allowed.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(berth-cuda PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:--no-undefined)
set_target_properties(berth-cuda PROPERTIES
  CUDA_RUNTIME_LIBRARY None LINK_DEPENDS ${exports} INSTALL_RPATH_USE_LINK_PATH ON)
