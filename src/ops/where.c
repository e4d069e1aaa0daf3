/* The choice between two matrices, element by element. */
#include "ops/map.h"

static const map_formula choice = {
    "where", MAP_MERGE, 3,
    .steps = {{MAP_IF, 0, 1, .scalar = 0},
              {MAP_UNLESS, 0, 2, .scalar = 0},
              {MAP_MERGE, FIRST_STEP_VALUE, FIRST_STEP_VALUE + 1, .scalar = 0}}};

/* An expression has one type. Converting a small number might make it 0, so it becomes 1 first. */
static berth_status convert(window *condition, berth_dtype dtype, berth_flags flags,
                            berth_matrix *made[2]) {
    const map_formula test = {"condition", MAP_NE, 1,
                              .steps = {{MAP_NE, 0, SCALAR_VALUE, .scalar = 0}}};
    const map_formula copy = {"condition", MAP_COPY, 1, .steps = {{.map = MAP_COPY}}};
    berth_dtype own = window_dtype(*condition);
    if (own != BERTH_I64 && dtype != BERTH_F64) TRY(map_aside(condition, &test, own, flags, made));
    return map_aside(condition, &copy, dtype, flags, made + 1);
}

berth_status berth_where(berth_matrix *out, berth_matrix *condition, berth_matrix *a,
                         berth_matrix *b, berth_flags flags) {
    const argument arguments[] = {{"out", out}, {"A", a}, {"B", b}, {"the condition", condition}};
    TRY(check_handles(choice.call, arguments, 4, 1));
    TRY(check_types(choice.call, arguments, 3));
    TRY(check_broadcast(choice.call, arguments, 4));
    window views[] = {out->window, condition->window, a->window, b->window};
    berth_dtype dtype = window_dtype(out->window);
    if (window_dtype(views[1]) == dtype || window_is_empty(views[0]) || flags & BERTH_EXPLAIN)
        return submit_map(&choice, views, 4, flags);

    berth_matrix *made[2] = {0};
    TRY(submit_nothing(choice.call, views[0], flags));
    berth_status status = convert(&views[1], dtype, flags, made);
    if (status == BERTH_OK) status = submit_map(&choice, views, 4, flags);
    berth_matrix_destroy(made[0]);
    berth_matrix_destroy(made[1]);
    return status;
}
