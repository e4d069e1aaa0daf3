/* The arithmetic of each reduction. A reducer has a `state`, which sums up some values, and:
 *   empty()           the state of no values
 *   of(values, n)     the state of the first n values of a batch, where n is at least 1
 *   merge(a, b)       the state of the values of both
 *   result(state)     the answer, before any division by the count
 *   save, restore     to and from FOLD_STATE_DOUBLES doubles */
#ifndef BERTH_BACKEND_CUDA_REDUCERS_CUH
#define BERTH_BACKEND_CUDA_REDUCERS_CUH

#include <math.h>

/* A reducer whose state is one number. */
template <typename Self>
struct simple_reducer {
    using state = double;

    __device__ static double term(double value) { return value; }

    template <int N>
    __device__ static double of(const double (&values)[N], int count) {
        double total = Self::term(values[0]);
#pragma unroll
        for (int i = 1; i < N; i++) {
            total = Self::merge(total, i < count ? Self::term(values[i]) : Self::empty());
        }
        return total;
    }

    __device__ static double result(double total) { return total; }
    __device__ static void save(double total, double *saved) { saved[0] = total; }
    __device__ static double restore(const double *saved, int64_t) { return saved[0]; }
};

template <typename Self>
struct adding_reducer : simple_reducer<Self> {
    __device__ static double empty() { return 0; }
    __device__ static double merge(double a, double b) { return a + b; }
};

struct sum : adding_reducer<sum> {};

/* The kernels multiply each value by its weight as they load it. */
struct weighted_sum : sum {};

struct sum_of_squares : adding_reducer<sum_of_squares> {
    __device__ static double term(double value) { return value * value; }
};

struct product : simple_reducer<product> {
    __device__ static double empty() { return 1; }
    __device__ static double merge(double a, double b) { return a * b; }
};

struct minimum : simple_reducer<minimum> {
    __device__ static double empty() { return INFINITY; }
    __device__ static double merge(double a, double b) { return a < b || a != a ? a : b; }
};

struct maximum : simple_reducer<maximum> {
    __device__ static double empty() { return -INFINITY; }
    __device__ static double merge(double a, double b) { return a > b || a != a ? a : b; }
};

/* Two passes over each batch while it is in registers, then the pairwise update of Chan, Golub and
 * LeVeque. */
struct variance {
    struct state {
        double count, mean, squares; /* `squares` sums the squared distances from the mean */
    };

    /* Two Newton steps from a float. A count needs none of a full division's special cases. */
    __device__ static double reciprocal(double count) {
        double guess = __fdividef(1, float(count));
        guess = fma(guess, fma(-count, guess, 1.0), guess);
        return fma(guess, fma(-count, guess, 1.0), guess);
    }

    __device__ static state empty() { return {0, 0, 0}; }

    /* Measured from the first value, equal values give exactly 0 and large ones do not overflow. */
    template <int N>
    __device__ static state of(const double (&values)[N], int count) {
        double offsets[N], total = 0, squares = 0;
#pragma unroll
        for (int i = 0; i < N; i++) {
            offsets[i] = i < count ? values[i] - values[0] : 0;
            total += offsets[i];
        }
        double mean = total * reciprocal(count);
#pragma unroll
        for (int i = 0; i < N; i++) {
            double distance = i < count ? offsets[i] - mean : 0;
            squares = fma(distance, distance, squares);
        }
        return {double(count), values[0] + mean, squares};
    }

    __device__ static state merge(state a, state b) {
        if (a.count == 0) return b;
        if (b.count == 0) return a;
        double count = a.count + b.count, gap = b.mean - a.mean;
        double move = gap * (b.count * reciprocal(count));
        return {count, a.mean + move, a.squares + b.squares + gap * move * a.count};
    }

    __device__ static double result(state total) { return total.squares; }

    __device__ static void save(state total, double *saved) {
        saved[0] = total.mean;
        saved[1] = total.squares;
    }

    __device__ static state restore(const double *saved, int64_t count) {
        return {double(count), saved[0], saved[1]};
    }
};

#endif
