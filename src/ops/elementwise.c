/* Every element-wise call, transposition among them. */
#include "ops/map.h"

static map_formula one_step(const char *call, map_kind map, int a, int b, double scalar) {
    bool is_square = map == MAP_POW && b == SCALAR_VALUE && scalar == 2;
    return (map_formula){
        call, (int)map, 1, {{is_square ? MAP_MUL : map, a, is_square ? a : b, .scalar = scalar}}};
}

/* `given` is the output, then the inputs that are matrices. */
static berth_status submit_map(map_formula wanted, const window *given, int count,
                               berth_flags flags) {
    if (window_is_empty(given[0])) return submit_nothing(wanted.call, given[0], flags);
    window views[MAP_OPERANDS] = {0};
    for (int i = 0; i < count; i++)
        views[i] = given[0].transposed ? window_transposed(given[i]) : given[i];
    if (map_if_tiny(&wanted, views, count, flags)) return BERTH_OK;
    task map;
    map_begin(&map, &wanted, views, count, flags);
    return submit_operation(&map, NULL);
}

berth_status submit_fill(const char *call, window out, double value, berth_flags flags) {
    return submit_map(one_step(call, MAP_COPY, SCALAR_VALUE, SCALAR_VALUE, value), &out, 1, flags);
}

berth_status submit_scale(const char *call, window out, double factor, berth_flags flags) {
    if (factor == 0) return submit_fill(call, out, 0, flags);

    return submit_map(one_step(call, MAP_MUL, 0, SCALAR_VALUE, factor), (window[]){out, out}, 2,
                      flags);
}

static berth_status check_and_submit(map_formula wanted, const argument *arguments, int count,
                                     berth_flags flags) {
    TRY(wanted.kind == MAP_COPY ? check_handles(wanted.call, arguments, count, 1)
                                : check_matrices(wanted.call, arguments, count));
    window views[MAP_OPERANDS] = {arguments[0].matrix->window};
    for (int i = 1; i < count; i++) {
        window in = views[i] = arguments[i].matrix->window;
        if ((in.rows != views[0].rows && in.rows != 1) ||
            (in.cols != views[0].cols && in.cols != 1))
            return fail(BERTH_ERR_ARGUMENT,
                        "%s: out is " SHAPE " and %s is " SHAPE
                        "; each size of an input must match or be 1",
                        wanted.call, SHAPE_OF(views[0]), arguments[i].name, SHAPE_OF(in));
    }
    return submit_map(wanted, views, count, flags);
}

static berth_status submit_operator(const char *call, berth_operator op, double scalar,
                                    int scalar_input, const argument *arguments,
                                    berth_flags flags) {
    TRY(check_enum(call, "berth_operator", (int)op, BERTH_ADD, BERTH_NE));
    int a = scalar_input == 0 ? SCALAR_VALUE : 0;
    int b = scalar_input == 1 ? SCALAR_VALUE : scalar_input < 0;
    map_formula wanted = one_step(call, (map_kind)(MAP_ADD + (op - BERTH_ADD)), a, b, scalar);
    return check_and_submit(wanted, arguments, scalar_input < 0 ? 3 : 2, flags);
}

berth_status berth_unary(berth_matrix *out, berth_function function, berth_matrix *a,
                         berth_flags flags) {
    TRY(check_enum("unary", "berth_function", (int)function, BERTH_COPY, BERTH_LOG));
    map_formula wanted = one_step("unary", (map_kind)(MAP_COPY + (function - BERTH_COPY)), 0, 0, 0);
    return check_and_submit(wanted, (argument[]){{"out", out}, {"A", a}}, 2, flags);
}

berth_status berth_binary(berth_matrix *out, berth_matrix *a, berth_operator op, berth_matrix *b,
                          berth_flags flags) {
    return submit_operator("binary", op, 0, -1, (argument[]){{"out", out}, {"A", a}, {"B", b}},
                           flags);
}

berth_status berth_binary_scalar(berth_matrix *out, berth_matrix *a, berth_operator op, double s,
                                 berth_flags flags) {
    return submit_operator("binary_scalar", op, s, 1, (argument[]){{"out", out}, {"A", a}}, flags);
}

berth_status berth_scalar_binary(berth_matrix *out, double s, berth_operator op, berth_matrix *a,
                                 berth_flags flags) {
    return submit_operator("scalar_binary", op, s, 0, (argument[]){{"out", out}, {"A", a}}, flags);
}

berth_status berth_fill(berth_matrix *out, double s, berth_flags flags) {
    return check_and_submit(one_step("fill", MAP_COPY, SCALAR_VALUE, SCALAR_VALUE, s),
                            &(argument){"out", out}, 1, flags);
}

berth_status berth_add_scaled(berth_matrix *out, berth_matrix *a, double s, berth_matrix *b,
                              berth_flags flags) {
    return check_and_submit(one_step("add_scaled", MAP_ADD_SCALED, 0, 1, s),
                            (argument[]){{"out", out}, {"A", a}, {"B", b}}, 3, flags);
}

berth_status berth_add_product(berth_matrix *out, berth_matrix *a, double s, berth_matrix *b,
                               berth_matrix *c, berth_flags flags) {
    map_formula wanted = {"add_product",
                          ADD_PRODUCT_KIND,
                          3,
                          {{MAP_MUL, SCALAR_VALUE, 1, .scalar = s},
                           {MAP_MUL, FIRST_STEP_VALUE, 2, .scalar = 0},
                           {MAP_ADD, 0, FIRST_STEP_VALUE + 1, .scalar = 0}}};
    return check_and_submit(wanted, (argument[]){{"out", out}, {"A", a}, {"B", b}, {"C", c}}, 4,
                            flags);
}

berth_status berth_transpose(berth_matrix *out, berth_matrix *a, berth_flags flags) {
    TRY(check_matrices("transpose", (argument[]){{"out", out}, {"A", a}}, 2));
    if (check_shape("transpose", "out", out->window, a->window.cols, a->window.rows) != BERTH_OK)
        return blame_shape_on("A", a->window);
    return submit_map(one_step("transpose", MAP_COPY, 0, 0, 0),
                      (window[]){out->window, window_transposed(a->window)}, 2, flags);
}
