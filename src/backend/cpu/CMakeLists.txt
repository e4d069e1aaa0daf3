berth_objects(berth-cpu .)

# None of these changes a result: they let the element-wise loops become vector code.
set_source_files_properties(loops_portable.c loops_avx2.c PROPERTIES
  COMPILE_OPTIONS "-fopenmp-simd;-fno-math-errno;-fno-trapping-math")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE loops_avx2.c APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
endif()
