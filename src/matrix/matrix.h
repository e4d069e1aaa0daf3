/* The public handle, and how a matrix is made. */
#pragma once

#include "data/window.h"

struct berth_matrix {
    window window;
    bool read_only;
    bool made_by_wrap;
    struct hold *holds; /* its acquires */
};

/* What berth_matrix_create and the two wraps are given. */
typedef struct matrix_recipe {
    berth_dtype dtype;
    berth_layout layout;
    int64_t rows, cols;
    bool wraps;
    void *data;
    int64_t ld;
} matrix_recipe;

/* Takes the lock. */
berth_status matrix_new(store *owner, const matrix_recipe *recipe, berth_matrix **out);
