/* DLPack's two kinds of tensor, with and without a version, behind one type. */
#ifndef BERTH_PYTHON_TENSOR_H
#define BERTH_PYTHON_TENSOR_H

#include <berth/dlpack.h>
#include <dlpack/dlpack.h>
#include <stdbool.h>

#define PLAIN_NAME "dltensor"
#define VERSIONED_NAME "dltensor_versioned"
#ifdef DLPACK_MAJOR_VERSION
enum { HAS_VERSIONS = true };
#else
enum { HAS_VERSIONS = false };
#endif

/* At most one of the two is set. */
typedef struct any_tensor {
    DLManagedTensor *plain;
    struct DLManagedTensorVersioned *versioned;
} any_tensor;

static inline void tensor_delete(any_tensor tensor) {
    if (tensor.plain && tensor.plain->deleter) tensor.plain->deleter(tensor.plain);
#ifdef DLPACK_MAJOR_VERSION
    if (tensor.versioned && tensor.versioned->deleter) tensor.versioned->deleter(tensor.versioned);
#endif
}

#endif
