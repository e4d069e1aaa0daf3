/* The thin QR and SVD of a block, as steps of a job. */
#pragma once

#include "ops/reflectors.h"
#include "ops/stack.h"

/* A = Q R, where Q = basis mixer, or the basis alone if the mixer has no data. */
typedef struct thin_qr {
    block r; /* min(m, n) x n */
    block basis, mixer;

    /* What it works in. Householder's method takes over the memory of the other. */
    bool wants_q, tries_cholesky;
    reflectors reflectors;
    condition_space condition;
    block first, second; /* n x n: the two Cholesky factors */
    kernel_call factoring;
} thin_qr;

/* Nearer to square, a QR first saves nothing, and Gram matrices are no quicker than reflectors. */
static inline bool is_tall_enough(int64_t rows, int64_t cols) { return rows / 2 >= cols; }

thin_qr thin_qr_carve(arena *space, sizer place, berth_dtype dtype, int64_t rows, int64_t cols,
                      bool wants_q);

/* R's diagonal has nothing negative. If A is not finite, neither is R. */
berth_status thin_qr_factor(const job *work, thin_qr *self, block a);

/* out = Q b, or Q alone if b has no data. b is square. */
berth_status thin_qr_apply(const job *work, const thin_qr *self, block out, block b);

/* out = Q' b; `spare` has the shape of out. */
berth_status thin_qr_project(const job *work, const thin_qr *self, block out, block b, block spare);

/* A = U diag(values) vt, for an A that is no wider than tall. The signs are not fixed. */
typedef struct thin_svd {
    block values, vt;
    bool is_reduced; /* by a QR first */
    thin_qr qr;
    block scalar;
    kernel_call call;
} thin_svd;

thin_svd thin_svd_carve(arena *space, sizer place, berth_dtype dtype, int64_t rows, int64_t cols,
                        bool wants_u, bool wants_vt);
berth_status thin_svd_factor(const job *work, thin_svd *self, block a);
berth_status thin_svd_write_u(const job *work, const thin_svd *self, block out);

/* What each asks of a place, for a matrix of either shape. */
void estimate_thin_qr(int64_t rows, int64_t cols, estimate *out);
void estimate_thin_svd(int64_t rows, int64_t cols, bool wants_vectors, estimate *out);
