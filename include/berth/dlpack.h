/* DLPack: matrices from and to other libraries, on the host or a GPU, with no copy.
 *
 * Include <dlpack/dlpack.h> for the tensors themselves. A call whose tensor that header lacked when
 * berth was built returns BERTH_ERR_SYSTEM. A stream is a cudaStream_t, where NULL is the default
 * stream; host tensors ignore it. A simulated GPU is a kDLExtDev, and has no default stream. */
#ifndef BERTH_DLPACK_H
#define BERTH_DLPACK_H

#include <berth/types.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* A matrix on the memory of a float32, float64 or int64 tensor whose rows or columns are
 * contiguous. A vector is one column. With BERTH_READ, or a tensor flagged so, the matrix is
 * read-only. berth's work follows what `stream` holds now.
 *
 * The matrix is like a wrapped one: destroying it leaves the tensor current. Device memory is never
 * evicted and takes none of the budget. If the call succeeds berth owns the tensor, and calls its
 * deleter, on any thread, once no handle or work needs it. */
BERTH_API berth_status berth_dlpack_import(berth_runtime *runtime, struct DLManagedTensor *tensor,
                                           berth_access access, void *stream, berth_matrix **out);
BERTH_API berth_status berth_dlpack_import_versioned(berth_runtime *runtime,
                                                     struct DLManagedTensorVersioned *tensor,
                                                     berth_access access, void *stream,
                                                     berth_matrix **out);

/* A tensor on the matrix's memory in the place that `flags` name. BERTH_AUTO is the buffer of a
 * wrapped or imported matrix, and otherwise where the contents are, the host first.
 *
 * Until the tensor's deleter runs, the memory stays in place and the matrix is held as by
 * berth_matrix_acquire, but by no thread: a wait behind it is never reported as a deadlock. Its
 * handle may be destroyed meanwhile, unless it is a wrapped or imported matrix that is exported for
 * writing: berth_matrix_destroy would wait on the export, so use berth_matrix_discard, or destroy
 * it after the deleter has run.
 *
 * On a GPU the call waits only for launches: `first_stream` is made to follow berth's work, and
 * berth's later work follows what `last_stream` holds when the deleter runs. */
BERTH_API berth_status berth_dlpack_export(berth_matrix *matrix, berth_access access,
                                           berth_flags flags, void *first_stream, void *last_stream,
                                           struct DLManagedTensor **out);
BERTH_API berth_status berth_dlpack_export_versioned(berth_matrix *matrix, berth_access access,
                                                     berth_flags flags, void *first_stream,
                                                     void *last_stream,
                                                     struct DLManagedTensorVersioned **out);

/* The DLDevice that an export with these flags would have now. Waits for launches. */
BERTH_API berth_status berth_dlpack_device(berth_matrix *matrix, berth_flags flags,
                                           int32_t *device_type, int32_t *device_id);

#endif
