# The folders mirror src/, but for pieces, which has the tests of a matrix in several places, and
# data, which has those of the data operations.
foreach(folder support base backend pool plan fuse sched ops data pieces runtime io cli blas package python fuzz)
  add_subdirectory(${folder})
endforeach()
if(TARGET berth-mpi)
  add_subdirectory(mpi)
endif()
