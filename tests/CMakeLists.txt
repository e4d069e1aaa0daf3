# The folders mirror src/. The data operations, the factorisations and matrices in pieces each have
# one more.
foreach(folder support base backend pool plan fuse sched ops data factor pieces runtime io cli blas
    package python fuzz)
  add_subdirectory(${folder})
endforeach()
if(TARGET berth-mpi)
  add_subdirectory(mpi)
endif()
