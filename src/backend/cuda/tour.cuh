/* Dealing the elements of a matrix to threads in the order of its memory, whatever its width. */
#pragma once

#include "backend/cuda/launch.cuh"

/* A group takes TOUR_ELEMENTS in a row, of lines that follow one another. */
constexpr int TOUR_STOPS = 8, TOUR_ELEMENTS = TOUR_STOPS * GROUP_THREADS;

struct tour {
    int64_t rows, cols;
    bool by_rows; /* the lines are the rows */

    grid_shape groups() const { return {ceil_div(rows * cols, TOUR_ELEMENTS)}; }

    /* Calls visit(stop, row, col) for each of the thread's elements. */
    template <typename Visit>
    __device__ __forceinline__ void each(Visit visit) const {
        const int64_t length = by_rows ? cols : rows, lines = by_rows ? rows : cols;
        const int64_t start = int64_t(blockIdx.x) * TOUR_ELEMENTS + threadIdx.x;
        int64_t line = lines == 1                    ? 0
                       : start >> 32 || length >> 32 ? start / length
                                                     : unsigned(start) / unsigned(length);
        int64_t place = start - line * length;
        const int skipped = length > GROUP_THREADS ? 0 : GROUP_THREADS / int(length);
        const int stride = GROUP_THREADS - skipped * int(length);
#pragma unroll
        for (int stop = 0; stop < TOUR_STOPS; stop++) {
            if (line < lines && place < length)
                visit(stop, by_rows ? line : place, by_rows ? place : line);
            place += stride;
            line += skipped + (place >= length);
            if (place >= length) place -= length;
        }
    }
};

/* A block on the device. Its steps are 0 along a side of size 1. */
template <typename T>
struct elements_of {
    T *data;
    int64_t row_step, col_step;

    explicit elements_of(const block &b)
        : data(static_cast<T *>(b.data)),
          row_step(b.rows > 1 ? ::row_step(b) : 0),
          col_step(b.cols > 1 ? ::col_step(b) : 0) {}

    __device__ T &operator()(int64_t row, int64_t col) const {
        return data[row * row_step + col * col_step];
    }
};
