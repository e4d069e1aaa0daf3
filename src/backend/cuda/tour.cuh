/* Dealing the elements of a matrix to threads in the order of its memory, whatever its width. */
#pragma once

#include "backend/cuda/launch.cuh"

constexpr int TOUR_STOPS = 8;

/* A thread's elements, which are evenly spaced, so that each address costs little. */
struct stops {
    int64_t row, col;
    int down, across, count;

    /* Calls visit(stop, row, col) for each. */
    template <int MOST = TOUR_STOPS, typename Visit>
    __device__ __forceinline__ void each(Visit visit) const {
#pragma unroll
        for (int stop = 0; stop < MOST; stop++) {
            if (stop >= count) return;
            visit(stop, row + stop * down, col + stop * across);
        }
    }
};

/* Neighbouring threads lie along a line of memory. Each goes on along it if it is long, and to
 * later lines if not. */
class tour {
    int64_t length, lines;
    bool by_rows; /* the lines are the rows */
    bool stays;   /* on its line */
    int width, depth, stop_count;
    unsigned bands; /* the groups that share a line */

  public:
    tour(int64_t rows, int64_t cols, bool lines_are_rows, int most_stops = TOUR_STOPS)
        : by_rows(rows > 1 && cols > 1 ? lines_are_rows : cols > 1) {
        length = by_rows ? cols : rows;
        lines = by_rows ? rows : cols;
        stays = length >= GROUP_THREADS * (lines < most_stops ? 1 : most_stops / 2);
        bands = unsigned(ceil_div(length, GROUP_THREADS * (stays ? most_stops : 1)));
        width = stays ? GROUP_THREADS : int(ceil_div(length, bands));
        depth = GROUP_THREADS / width;
        stop_count = stays ? int(ceil_div(length, int64_t(bands) * width)) : most_stops;
    }

    __device__ int64_t rows() const { return by_rows ? lines : length; }

    /* Where an element comes in the order of the tour. */
    __device__ int64_t turn_of(int64_t row, int64_t col) const {
        return by_rows ? row * length + col : col * length + row;
    }

    grid_shape groups() const {
        return {bands * ceil_div(lines, stays ? 1 : depth * stop_count), width * depth};
    }

    __device__ __forceinline__ stops own() const {
        const unsigned band = blockIdx.x % bands, stack = blockIdx.x / bands;
        const int64_t place =
            int64_t(band) * width * (stays ? stop_count : 1) + threadIdx.x % width;
        const int64_t line =
            int64_t(stack) * (stays ? 1 : depth * stop_count) + threadIdx.x / width;
        const int step = stays ? width : depth;
        const int left = at_most(stays ? length - place : lines - line, step * stop_count);
        const int count = place < length && left > 0 ? unsigned(left + step - 1) / step : 0;
        const int down = stays != by_rows ? step : 0;
        return {by_rows ? line : place, by_rows ? place : line, down, step - down, count};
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
