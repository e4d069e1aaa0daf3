berth_objects(berth-cpu .)
set_property(SOURCE blas.c PROPERTY COMPILE_DEFINITIONS BERTH_IN_WHEEL=${BERTH_IN_WHEEL})

set(loops generate.c loops_portable.c loops_avx2.c loops_avx512.c)

# The loops say themselves what to unroll and vectorize, so a higher level only makes them slow to
# compile, above all with sanitizers. A product and a sum are fused only where the code says so;
# no other option changes a result.
set_source_files_properties(${loops} PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=off;-fopenmp-simd;-fno-math-errno;-fno-trapping-math")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE loops_avx2.c APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
  set_property(SOURCE loops_avx512.c APPEND PROPERTY
    COMPILE_OPTIONS -mavx512dq -mavx512vl -mprefer-vector-width=512)
  # glibc's libm brings in libmvec by itself. Without it the loops call libm for each element.
  include(CheckLibraryExists)
  check_library_exists(m _ZGVdN4v_exp "" BERTH_HAVE_LIBMVEC)
  check_library_exists(m _ZGVdN4v_tanh "" BERTH_HAVE_LATER_LIBMVEC)
  set_property(SOURCE loops_avx2.c loops_avx512.c APPEND PROPERTY COMPILE_DEFINITIONS
    $<$<BOOL:${BERTH_HAVE_LIBMVEC}>:VECTOR_MATHS>
    $<$<BOOL:${BERTH_HAVE_LATER_LIBMVEC}>:LATER_VECTOR_MATHS>)
endif()
if(BERTH_SANITIZE)
  set_property(SOURCE ${loops} APPEND PROPERTY COMPILE_OPTIONS -O1)
endif()
