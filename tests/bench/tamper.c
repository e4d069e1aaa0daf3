/* Preloaded into berth-bench, this makes libberth seem to cheat as TAMPER says: the counter of that
 * name grows whenever it is read, with "matmul" every A'B is slightly wrong, with "exp" and "sqrt"
 * that function is an absolute value, and with "scale" every product with a scalar is slightly
 * wrong. */
#include <berth/berth.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static bool tampers_with(const char *name) {
    const char *asked = getenv("TAMPER");
    return asked && strcmp(asked, name) == 0;
}

berth_status berth_runtime_counter(berth_runtime *runtime, const char *name, uint64_t *out) {
    static uint64_t reads;
    if (!tampers_with(name)) return REAL(berth_runtime_counter)(runtime, name, out);
    *out = ++reads;
    return BERTH_OK;
}

berth_status berth_matmul(berth_matrix *c, double alpha, berth_matrix *a, berth_trans trans_a,
                          berth_matrix *b, berth_trans trans_b, double beta, berth_flags flags) {
    if (tampers_with("matmul") && trans_a == BERTH_TRANS) alpha *= 1.001;
    return REAL(berth_matmul)(c, alpha, a, trans_a, b, trans_b, beta, flags);
}

berth_status berth_unary(berth_matrix *out, berth_function function, berth_matrix *a,
                         berth_flags flags) {
    if (tampers_with("exp") && function == BERTH_EXP) function = BERTH_ABS;
    if (tampers_with("sqrt") && function == BERTH_SQRT) function = BERTH_ABS;
    return REAL(berth_unary)(out, function, a, flags);
}

berth_status berth_binary_scalar(berth_matrix *out, berth_matrix *a, berth_operator op, double s,
                                 berth_flags flags) {
    if (tampers_with("scale") && op == BERTH_MUL) s *= 1.001;
    return REAL(berth_binary_scalar)(out, a, op, s, flags);
}
