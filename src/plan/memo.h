/* Recent plans, for a loop that repeats its batch. A plan is found by a hash of all that it was
 * made from except the model, so it is kept only for a while: longer each time that making it again
 * changes nothing. */
#pragma once

#include "plan/plan.h"

enum { MEMO_SLOTS = 16 };

/* All zeros is an empty memo. */
typedef struct plan_memo {
    struct memo_slot {
        uint64_t key;
        int64_t expires_ns, life_ns;
        int capacity;
        verdict *verdicts;
    } slots[MEMO_SLOTS];
} plan_memo;

uint64_t memo_key(const machine *hardware, const batch *planned);

/* NULL if there are none with that key, or they have expired. */
const verdict *memo_find(const plan_memo *self, uint64_t key, int64_t now_ns);

/* Takes the place of those that expire first. With no memory for them, they are just not kept. */
void memo_keep(plan_memo *self, uint64_t key, const verdict *verdicts, int count, int64_t now_ns,
               int64_t life_ns);

void memo_clear(plan_memo *self);
