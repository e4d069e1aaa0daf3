/* A described machine and a batch, for tests that call the planner directly. */
#pragma once

#include "plan/plan.h"
#include "runtime/harness/harness.h"

/* The fastest link and the slowest, in bytes a second. */
#define FAST_LINK 400e9
#define SLOW_LINK 20e6

extern machine hardware;
extern cost_model model;
extern batch described;
extern planner scratch;
extern plan planned;

processor single_unit(uint64_t id, double launch_seconds, double flops, double bandwidth);

/* A CPU and one GPU that is 100 times as fast, with a like one for add_second_card. */
int describe_machine(void **state);
#define machine_test(test) cmocka_unit_test_setup(test, describe_machine)

void set_link(double bandwidth);
void add_second_card(void);

void begin_batch(void);

/* These return values. An input lives on after the batch, and a result does not. */
int add_input(uint64_t bytes, place_set places);
int add_call(double flops, uint64_t result_bytes, int a, int b); /* `a` and `b` may be NO_VALUE */

void plan_described(void);
