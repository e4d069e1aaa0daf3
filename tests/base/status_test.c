/* Structs that carry their size, between a program and a library of different releases. */
#include "base/status.h"

#include "support/support.h"

/* One struct, in two releases. */
typedef struct older {
    size_t size;
    int64_t first;
} older;

typedef struct newer {
    size_t size;
    int64_t first, added;
} newer;

static void a_member_that_the_program_lacks_is_taken_as_zero(void **state) {
    (void)state;
    newer given = {sizeof(older), 5, 6}, taken = {1, 2, 3};
    assert_ok(take_struct(&taken, sizeof taken, &given, sizeof(older)));
    assert_int_equal(taken.first, 5);
    assert_int_equal(taken.added, 0);
}

static void a_member_that_the_library_lacks_is_taken_only_if_it_is_zero(void **state) {
    (void)state;
    newer given = {sizeof given, 5, 0}, taken = {1, 2, 3};
    assert_ok(take_struct(&taken, sizeof(older), &given, sizeof(older)));
    assert_int_equal(taken.first, 5);
    assert_int_equal(taken.added, 3);
    given.added = INT64_MIN;
    assert_error(take_struct(&taken, sizeof(older), &given, sizeof(older)), BERTH_ERR_ARGUMENT,
                 "a later berth");
}

static void a_size_that_no_release_has_is_refused(void **state) {
    (void)state;
    const size_t sizes[] = {0, sizeof(older) - 1, SIZE_MAX};
    older taken;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_error(take_struct(&taken, sizeof taken, &(older){sizes[i], 5}, sizeof taken),
                     BERTH_ERR_ARGUMENT, "size field");
}

static void only_the_members_that_both_have_are_given(void **state) {
    (void)state;
    for (int program_is_older = 0; program_is_older < 2; program_is_older++) {
        size_t bytes = program_is_older ? sizeof(older) : sizeof(newer);
        newer out = {bytes, 2, 3}, value = {0, 5, 6};
        assert_ok(give_struct(&out, &value, program_is_older ? sizeof(newer) : sizeof(older)));
        assert_memory_equal(&out, (&(newer){bytes, 5, 3}), sizeof out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_member_that_the_program_lacks_is_taken_as_zero),
        cmocka_unit_test(a_member_that_the_library_lacks_is_taken_only_if_it_is_zero),
        cmocka_unit_test(a_size_that_no_release_has_is_refused),
        cmocka_unit_test(only_the_members_that_both_have_are_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
