/* Reading a batch forwards: what each call is, and where its inputs come from. */
#pragma once

#include "fuse/fuse.h"

void find_facts(fusion *self);

/* Whether `found` is all that its source wrote, so that the source's values can stand in for it. */
bool is_whole_result(const fusion *self, const sighting *found);

/* The product Xv from which a call X'r has its r, by element-wise steps; or NO_CALL. */
int find_first_product(const fusion *self, int call);

static inline bool are_kin(const fusion *self, int a, int b) {
    const fuse_call *calls = self->batch.calls;
    return calls[a].places == calls[b].places && calls[a].kinship == calls[b].kinship;
}
