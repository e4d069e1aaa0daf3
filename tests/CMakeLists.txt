# The folders mirror src/.
foreach(folder support base backend pool plan fuse sched ops runtime io cli blas package python fuzz)
  add_subdirectory(${folder})
endforeach()
if(TARGET berth-mpi)
  add_subdirectory(mpi)
endif()
