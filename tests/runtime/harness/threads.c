/* Calls on other threads, and work that is held up for as long as a test likes. */
#include <unistd.h>

#include "runtime/harness/harness.h"

static void *run_aside(void *argument) {
    aside *self = argument;
    self->system_id = gettid();
    self->status = self->call(self->argument);
    self->returned = true;
    return NULL;
}

void aside_start(aside *self, berth_status (*call)(void *argument), void *argument) {
    *self = (aside){.call = call, .argument = argument};
    assert_int_equal(pthread_create(&self->thread, NULL, run_aside, self), 0);
}

static bool is_asleep(int system_id) {
    char path[64], line[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", system_id);
    FILE *file = fopen(path, "re");
    if (!file) return false;
    bool asleep = fgets(line, sizeof line, file) && strstr(line, ") S ");
    fclose(file);
    return asleep;
}

bool aside_blocks(aside *self) {
    /* One look could catch the thread on its way through a mutex. */
    enum { LOOKS = 25 };
    for (int in_a_row = 0; in_a_row < LOOKS && !self->returned; usleep(1000))
        in_a_row = is_asleep(self->system_id) ? in_a_row + 1 : 0;
    return !self->returned;
}

berth_status aside_finish(aside *self) {
    assert_int_equal(pthread_join(self->thread, NULL), 0);
    return self->status;
}

berth_status call_aside(berth_status (*call)(void *argument), void *argument) {
    aside other;
    aside_start(&other, call, argument);
    return aside_finish(&other);
}

static void stay_until_opened(blocker *self) {
    sem_post(&self->entered);
    while (sem_wait(&self->opened) != 0) continue;
    sem_post(&self->entered);
}

static berth_status blocking_task(const berth_block *blocks, void *workspace, void *user) {
    (void)blocks, (void)workspace;
    stay_until_opened(user);
    return BERTH_OK;
}

static void blocking_kernel(void *arguments) { stay_until_opened(*(blocker **)arguments); }

static void blocker_init(blocker *self) {
    assert_int_equal(sem_init(&self->entered, 0, 0), 0);
    assert_int_equal(sem_init(&self->opened, 0, 0), 0);
}

void block_matrix(blocker *self, berth_runtime *runtime, berth_matrix *matrix,
                  berth_access access) {
    blocker_init(self);
    berth_task task = {.size = sizeof task,
                       .name = "blocker",
                       .operands = &(berth_operand){matrix, access},
                       .operand_count = 1,
                       .cpu = blocking_task,
                       .user = self,
                       .flops = 1e10}; /* too large to run on the calling thread */
    assert_ok(berth_submit(runtime, &task, BERTH_FORCE_CPU));
    assert_int_equal(sem_wait(&self->entered), 0);
}

void block_stream(blocker *self, berth_lease *lease) {
    blocker_init(self);
    blocker *arguments[] = {self};
    assert_ok(berth_lease_simulate(lease, blocking_kernel, arguments, sizeof arguments));
    assert_int_equal(sem_wait(&self->entered), 0);
}

void blocker_open(blocker *self) {
    assert_int_equal(sem_post(&self->opened), 0);
    assert_int_equal(sem_wait(&self->entered), 0); /* the work has let go of `self` */
}
