berth_objects(berth-cpu .)

# The loops say themselves what to unroll and vectorize, so a higher level only makes them slow to
# compile, above all with sanitizers. None of these options changes a result.
set_source_files_properties(loops_portable.c loops_avx2.c PROPERTIES
  COMPILE_OPTIONS "-O2;-fopenmp-simd;-fno-math-errno;-fno-trapping-math")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE loops_avx2.c APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
endif()
if(BERTH_SANITIZE)
  set_property(SOURCE loops_portable.c loops_avx2.c APPEND PROPERTY COMPILE_OPTIONS -O1)
endif()
