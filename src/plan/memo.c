#include "plan/memo.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"

enum { LIFE_GROWTH = 4, MOST_LIVES = 16 };

/* Times that drift as work goes on count as the same until they double. */
static uint64_t coarse(double seconds) {
    const double least_seconds = 20e-6;
    return seconds < least_seconds ? 0 : (uint64_t)ilogb(2 * seconds / least_seconds);
}

static uint64_t add_machine(uint64_t key, const machine *hardware) {
    place_set contexts = hardware->contexts;
    key = hash_mix(key, contexts << 1 | hardware->started);
    key = hash_mix(key, coarse(hardware->cpu_queue_seconds));
    if (contexts & (contexts - 1)) key = hash_mix(key, (uint64_t)hardware->next_in_turn);
    FOR_EACH_PLACE(index, contexts) {
        const gpu_state *state = &hardware->gpus[index].state;
        key = hash_mix(key, hardware->gpus[index].capacity_bytes);
        key = hash_mix(key, hardware->gpus[index].leased_bytes);
        key = hash_mix(key, coarse(state->queue_seconds) << 40 |
                                (uint64_t)__builtin_clzll(state->room_bytes | 1) << 32 |
                                state->loaded);
    }
    return key;
}

static uint64_t add_task(uint64_t key, const plan_task *task) {
    const estimate *work = &task->work;
    /* The engine's names are copied into each task, and berth's own are constants. */
    key = work->foreign ? text_hash(key, work->family) : hash_mix(key, (uintptr_t)work->family);
    for (int i = 0; i < COUNT_OF(work->extent); i++) key = hash_mix(key, (uint64_t)work->extent[i]);
    uint64_t flops;
    memcpy(&flops, &work->flops, sizeof flops);
    key = hash_mix(hash_mix(key, flops), task->estimate_bytes);
    key = hash_mix(hash_mix(key, task->least_bytes), task->allowed << 8 | task->restriction);
    key = hash_mix(key, (uint64_t)work->variant << 16 | work->dtype << 1 | task->shareable);
    if (task->bands.bytes)
        key = hash_mix(key, task->bands.common_bytes << 8 | task->bands.operands);
    for (const plan_operand *used = task->operands; used < task->operands + task->operand_count;
         used++)
        key = hash_mix(hash_mix(key, used->bytes ^ used->places << 31),
                       (uint64_t)(used->read + 1) << 32 | (uint64_t)(used->written + 1));
    return key;
}

static uint64_t add_value(uint64_t key, const plan_value *value) {
    uint64_t rents;
    memcpy(&rents, value->rent_seconds, sizeof rents);
    rents &=
        UINT64_C(0x7fc000007fc00000); /* each float's first two bits: two steps to a doubling */
    key = hash_mix(key, value->bytes << 2 | value->lives_on << 1 | value->wanted_on_host);
    if (!value->is_input) return value->replaces ? hash_mix(key, (uint64_t)value->earlier) : key;
    if (value->bands.is_ousted) key = hash_mix(key, 1);
    if (value->bands.contexts)
        key = hash_mix(key, value->bands.contexts << 8 | (uint64_t)(64 * value->bands.share));
    return hash_mix(hash_mix(key, rents), value->places << 8 | coarse(value->ready_seconds));
}

uint64_t memo_key(const machine *hardware, const batch *planned) {
    uint64_t key = add_machine(TEXT_HASH_START, hardware);
    for (int i = 0; i < planned->task_count; i++) key = add_task(key, &planned->tasks[i]);
    for (int i = 0; i < planned->value_count; i++) key = add_value(key, &planned->values[i]);
    return key;
}

const verdict *memo_find(const plan_memo *self, uint64_t key, int64_t now_ns) {
    for (const struct memo_slot *each = self->slots; each < self->slots + MEMO_SLOTS; each++)
        if (each->key == key && now_ns < each->expires_ns) return each->verdicts;
    return NULL;
}

static bool has_same_places(const verdict *a, const verdict *b, int count) {
    for (int i = 0; i < count; i++)
        if (a[i].decision.places != b[i].decision.places) return false;
    return true;
}

void memo_keep(plan_memo *self, uint64_t key, const verdict *verdicts, int count, int64_t now_ns,
               int64_t life_ns) {
    struct memo_slot *taken = self->slots;
    for (struct memo_slot *each = taken; each < self->slots + MEMO_SLOTS && taken->key != key;
         each++)
        if (each->key == key || each->expires_ns < taken->expires_ns) taken = each;
    if (taken->key == key && count <= taken->capacity &&
        has_same_places(taken->verdicts, verdicts, count))
        life_ns = min_i64(LIFE_GROWTH * taken->life_ns, MOST_LIVES * life_ns);
    size_t bytes = (size_t)count * sizeof *verdicts;
    verdict *room = count > taken->capacity ? realloc(taken->verdicts, bytes) : taken->verdicts;
    if (!room) return;
    *taken =
        (struct memo_slot){key, now_ns + life_ns, life_ns, (int)max_i64(count, taken->capacity),
                           memcpy(room, verdicts, bytes)};
}

void memo_clear(plan_memo *self) {
    for (int i = 0; i < MEMO_SLOTS; i++) free(self->slots[i].verdicts);
    *self = (plan_memo){0};
}
