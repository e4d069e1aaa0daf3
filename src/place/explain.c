#include "place/explain.h"

#include "base/status.h"
#include "place/describe.h"

static _Thread_local plan explained;

berth_status explain_task(placer *self, const task *imagined, const placement *placed) {
    plan_request request;
    explained.decision.reason = REASON_NONE;
    store_lock(self->store);
    describe_task(self, imagined, placed, &request);
    for (int i = 0; i < imagined->claim_count;
         i++) { /* what was never written counts as host data */
        const claim *used = &imagined->claims[i];
        if (!used->data->storage.blank || used->data->claims.writers) continue;
        request.operands[i].places = HOST_BIT;
        request.operands[i].reads = used->needs_old;
        request.operands[i].wanted_on_host = true;
    }
    berth_status status = plan_operation(&self->machine, &self->model, &request, &explained);
    store_unlock(self->store);
    return status;
}

berth_status give_decision(berth_decision *out, const decision *made, int candidate_count) {
    bool on_gpu = made->reason && made->place != HOST;
    berth_decision given = {.place = on_gpu ? BERTH_PLACE_GPU : BERTH_PLACE_CPU,
                            .contexts = made->places & ALL_CONTEXTS,
                            .estimate_bytes = made->estimate_bytes,
                            .budget_bytes = made->budget_bytes,
                            .predicted_seconds = made->seconds,
                            .candidate_count = candidate_count};
    decision_text(made, given.reason, sizeof given.reason);
    return give_struct(out, &given, sizeof given);
}

static berth_status check_explained(void) {
    if (explained.decision.reason) return BERTH_OK;
    return fail(BERTH_ERR_ARGUMENT, "this thread has called no operation with BERTH_EXPLAIN");
}

berth_status berth_explained_decision(berth_decision *out) {
    TRY(check_explained());
    return give_decision(out, &explained.decision, explained.candidate_count);
}

berth_status berth_explained_candidate(int index, berth_candidate *out) {
    TRY(check_explained());
    if (index < 0 || index >= explained.candidate_count)
        return fail(BERTH_ERR_ARGUMENT, "there is no candidate %d; the count is %d", index,
                    explained.candidate_count);
    const candidate *weighed = &explained.candidates[index];
    berth_candidate given = {.place = weighed->place == HOST ? BERTH_PLACE_CPU : BERTH_PLACE_GPU,
                             .contexts = weighed->places & ALL_CONTEXTS,
                             .transfer_seconds = weighed->transfer_seconds,
                             .queue_seconds = weighed->queue_seconds,
                             .compute_seconds = weighed->compute.seconds,
                             .total_seconds = weighed->total_seconds};
    return give_struct(out, &given, sizeof given);
}
