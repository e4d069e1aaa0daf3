/* The arithmetic of each reduction. A reducer has a `state`, which sums up some values, and:
 *   empty()                 the state of no values
 *   take(state, values, n)  the state with the first n values of a batch, where n is at least 1
 *   merge(a, b)             the state of the values of both
 *   result(state, count)    the answer, given how many values there were
 *   save, restore           to and from a row of a reduce_fold's state */
#pragma once

#include <math.h>

#include "backend/exponents.h"

/* A reducer whose state is one number. */
template <typename Self>
struct simple_reducer {
    using state = double;

    __device__ static double term(double value) { return value; }

    template <typename T, int N>
    __device__ static double take(double so_far, const T (&values)[N], int count) {
        double total = Self::term(values[0]);
#pragma unroll
        for (int i = 1; i < N; i++) {
            total = Self::merge(total, i < count ? Self::term(values[i]) : Self::empty());
        }
        return Self::merge(so_far, total);
    }

    __device__ static double result(double total, double) { return total; }
    __device__ static void save(double total, double *saved, int64_t) { saved[0] = total; }
    __device__ static double restore(const double *saved, int64_t, int64_t) { return saved[0]; }
};

template <typename Self>
struct adding_reducer : simple_reducer<Self> {
    __device__ static double empty() { return 0; }
    __device__ static double merge(double a, double b) { return a + b; }
};

struct sum : adding_reducer<sum> {};

struct sum_of_squares : adding_reducer<sum_of_squares> {
    __device__ static double term(double value) { return value * value; }
};

struct minimum : simple_reducer<minimum> {
    __device__ static double empty() { return INFINITY; }
    __device__ static double merge(double a, double b) { return a < b || a != a ? a : b; }
};

struct maximum : simple_reducer<maximum> {
    __device__ static double empty() { return -INFINITY; }
    __device__ static double merge(double a, double b) { return a > b || a != a ? a : b; }
};

/* The sum, and beside it a shrunk sum that stands in for it if it overflows. */
struct mean {
    struct state {
        double sum, shrunk;
    };

    __device__ static state empty() { return {0, 0}; }

    template <typename T, int N>
    __device__ static state take(state so_far, const T (&values)[N], int count) {
        double total = values[0], shrunk = so_far.shrunk;
#pragma unroll
        for (int i = 1; i < N; i++) total += i < count ? values[i] : 0;
        if (sizeof(T) == sizeof(float) || isfinite(total)) {
            shrunk = fma(total, MEAN_SHRINK, shrunk);
        } else {
#pragma unroll
            for (int i = 0; i < N; i++)
                shrunk = fma(i < count ? double(values[i]) : 0, MEAN_SHRINK, shrunk);
        }
        return {so_far.sum + total, shrunk};
    }

    __device__ static state merge(state a, state b) { return {a.sum + b.sum, a.shrunk + b.shrunk}; }

    __device__ static double result(state total, double count) {
        bool in_range = isfinite(total.sum);
        return (in_range ? total.sum : total.shrunk) / (in_range ? count : count * MEAN_SHRINK);
    }

    __device__ static void save(state total, double *saved, int64_t ld) {
        saved[0] = total.sum;
        saved[ld] = total.shrunk;
    }

    __device__ static state restore(const double *saved, int64_t ld, int64_t) {
        return {saved[0], saved[ld]};
    }
};

/* The exponent is carried apart, so that only the result can overflow or underflow. */
struct product {
    struct state {
        double value; /* from 1 to 16 in size, or 0, or not finite */
        int64_t exponent;
    };

    /* Multiplies x by its scale, and takes the scale's exponent from `exponent`. */
    __device__ static double scaled(double x, int *exponent) {
        unsigned high =
            (~__double2hiint(x) & unsigned(SCALE_MASK >> 32)) | unsigned(SCALE_FLOOR >> 32);
        *exponent += EXPONENT_BIAS - int(high >> (FRACTION_BITS - 32));
        return x * __hiloint2double(int(high), 0);
    }

    __device__ static double power_of_two(int exponent) {
        return __hiloint2double((exponent + EXPONENT_BIAS) << (FRACTION_BITS - 32), 0);
    }

    __device__ static state empty() { return {1, 0}; }

    /* Only a short batch, or one with a pair that is not moderate, pays for its factors' scales. */
    template <typename T, int N>
    __device__ static state take(state so_far, const T (&values)[N], int count) {
        static_assert(N <= PRODUCT_BATCH && N % 2 == 0);
        double batch = 1;
        unsigned doubts = 0;
#pragma unroll
        for (int i = 0; i < N; i += 2) {
            double pair = double(values[i]) * values[i + 1];
            doubts |= unsigned(__double2hiint(pair)) - unsigned(LEAST_MODERATE >> 32);
            batch *= pair;
        }
        int exponent = 0;
        if (count < N || doubts & unsigned(IMMODERATE_MASK >> 32)) {
            batch = 1;
#pragma unroll
            for (int i = 0; i < N; i++) batch *= scaled(i < count ? values[i] : 1, &exponent);
        }
        double value = scaled(so_far.value * batch, &exponent);
        return {value, so_far.exponent + exponent};
    }

    __device__ static state merge(state a, state b) {
        int exponent = 0;
        double value = scaled(a.value * b.value, &exponent);
        return {value, a.exponent + b.exponent + exponent};
    }

    /* Only the second multiplication can round. */
    __device__ static double result(state total, double) {
        constexpr int64_t most = LARGEST_PRODUCT_EXPONENT;
        int exponent = int(total.exponent > most    ? most
                           : total.exponent < -most ? -most
                                                    : total.exponent);
        return total.value * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
    }

    __device__ static void save(state total, double *saved, int64_t ld) {
        saved[0] = total.value;
        saved[ld] = double(total.exponent);
    }

    __device__ static state restore(const double *saved, int64_t ld, int64_t) {
        return {saved[0], int64_t(saved[ld])};
    }
};

struct variance {
    /* The mean is centre + rest, since one double would round away the last digits of data that
     * lies far from 0. `squares` sums the squared distances from the mean. */
    struct state {
        double count, centre, rest, squares;
    };

    /* Two Newton steps from a float. A count needs none of a full division's special cases. */
    __device__ static double reciprocal(double count) {
        double guess = __fdividef(1, float(count));
        guess = fma(guess, fma(-count, guess, 1.0), guess);
        return fma(guess, fma(-count, guess, 1.0), guess);
    }

    __device__ static state empty() { return {0, 0, 0, 0}; }

    /* The state whose mean is origin + offset. */
    __device__ static state centred(double count, double origin, double offset, double squares) {
        double centre = origin + offset;
        return {count, centre, offset - (centre - origin), squares};
    }

    /* The batch is measured from the mean so far, or from its first value, so equal values give
     * exactly 0. Moving its squares to the new mean then cancels at most a factor of N + 1. */
    template <typename T, int N>
    __device__ static state take(state so_far, const T (&values)[N], int count) {
        double origin = so_far.count == 0 ? double(values[0]) : so_far.centre;
        double total = so_far.count * so_far.rest, squares = total * so_far.rest;
#pragma unroll
        for (int i = 0; i < N; i++) {
            double distance = i == 0 || i < count ? values[i] - origin : 0;
            total += distance;
            squares = fma(distance, distance, squares);
        }
        double all = so_far.count + count, offset = total * reciprocal(all);
        return centred(all, origin, offset, so_far.squares + fma(-total, offset, squares));
    }

    /* The pairwise update of Chan, Golub and LeVeque. */
    __device__ static state merge(state a, state b) {
        if (a.count == 0) return b;
        if (b.count == 0) return a;
        double count = a.count + b.count, gap = (b.centre - a.centre) + (b.rest - a.rest);
        double move = gap * (b.count * reciprocal(count));
        return centred(count, a.centre, a.rest + move,
                       a.squares + b.squares + gap * move * a.count);
    }

    /* Squares that underflow can leave a sum just below 0. */
    __device__ static double result(state total, double count) {
        return (total.squares < 0 ? 0 : total.squares) / (count - 1);
    }

    __device__ static void save(state total, double *saved, int64_t ld) {
        saved[0] = total.centre;
        saved[ld] = total.squares;
        saved[2 * ld] = total.rest;
    }

    __device__ static state restore(const double *saved, int64_t ld, int64_t count) {
        return {double(count), saved[0], saved[2 * ld], saved[ld]};
    }
};
