#include "exec/apart.h"

#include <stdlib.h>

#include "base/status.h"
#include "exec/execute.h"
#include "place/place.h"
#include "task/pass.h"

static unsigned outputs_of(const task *self) {
    unsigned outputs = 0;
    for (int i = 0; i < self->claim_count; i++) outputs |= (unsigned)self->claims[i].writes << i;
    return outputs;
}

bool can_take_apart(const execution *failed) {
    return failed->placement.decision.batch.fused_with && !failed->has_written;
}

static berth_status execute_part_unlocks(executor *self, execution *whole, unsigned outputs) {
    execution part = {whole->worker_place, .placement = whole->placement};
    placement *placed = &part.placement;
    placed->booking = 0;
    placed->timed = false;
    placed->decision.spreading = SPREAD_NOT;
    placed->notes.wanted_on_host = 0;
    if (!placed->is_committed) { /* it was forced to the GPUs, and fitted none */
        place_set contexts = placed->allowed & self->placer->pool->alive;
        if (!contexts) return pool_explain_absence(self->placer->pool, placed->allowed);
        placed->decision.reason = placed->restriction;
        placed->decision.places = place_bit(placed->decision.place = first_place(contexts));
    }
    task_select_outputs(&part.task, &whole->task, outputs);
    berth_status status = execute_unlocks(self, &part, &(outcome){0});
    free(part.tiles_left);
    if (status != BERTH_OK) return status;
    whole->spared |= outputs;
    whole->launched = part.launched;
    whole->was_split |= part.was_split;
    whole->was_shared |= part.was_shared;
    place_unbook(self->placer, &whole->placement);
    whole->placement.decision = placed->decision;
    return BERTH_OK;
}

void execute_sound_part_unlocks(executor *self, execution *failed, unsigned unsound) {
    damage done = task_damage(&failed->task, unsound);
    unsigned sound = outputs_of(&failed->task) & ~done.outputs;
    if (!sound || execute_part_unlocks(self, failed, sound) == BERTH_OK)
        failed->spared_calls = failed->task.call_count - done.call_count;
}

void spare_sound_results(execution *ran, unsigned unsound, bool has_all) {
    if (!ran->placement.decision.batch.fused_with) return;
    damage done = task_damage(&ran->task, unsound);
    int sound_calls = ran->task.call_count - done.call_count;
    ran->spared = (has_all ? outputs_of(&ran->task) : ran->spared) & ~done.outputs;
    if (has_all || sound_calls < ran->spared_calls) ran->spared_calls = sound_calls;
}

/* Whichever overwrites an input of the other goes second. */
berth_status execute_in_two_unlocks(executor *self, execution *failed) {
    const task *whole = &failed->task;
    unsigned fold = 1, stores = outputs_of(whole) & ~fold;
    bool fold_overwrites = whole->claims[0].operand_count > 1;
    if (!whole->arguments.pass.has_out || !stores)
        return execute_part_unlocks(self, failed, fold | stores);
    TRY(execute_part_unlocks(self, failed, fold_overwrites ? stores : fold));
    return execute_part_unlocks(self, failed, fold_overwrites ? fold : stores);
}
