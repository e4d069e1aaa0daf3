/* The policies: choosing among the candidates. */
#include "plan/plan.h"

#include <math.h>

#include "base/status.h"
#include "base/text.h"
#include "plan/candidates.h"
#include "plan/trials.h"

static const candidate *earlier(const machine *hardware, const candidate *a, const candidate *b) {
    if (!a || b->total_seconds < a->total_seconds) return b;
    bool has_the_turn = a->place < hardware->next_in_turn && b->place >= hardware->next_in_turn;
    return has_the_turn && b->total_seconds == a->total_seconds ? b : a;
}

/* Adds the GPU candidates to the plan, and returns the best of them or NULL. */
static const candidate *weigh_gpus(const planning *inputs, plan *out) {
    const plan_request *request = inputs->request;
    const gpu_description *gpus = inputs->hardware->gpus;
    place_set contexts = inputs->hardware->contexts & request->allowed;
    const candidate *first = out->candidates + out->candidate_count, *best = NULL;
    int count = 0;
    FOR_EACH_PLACE(index, contexts) {
        if (inputs->hardware->started && request->least_bytes > gpus[index].capacity_bytes)
            continue;
        out->candidates[out->candidate_count] = weigh_context(inputs, index);
        best = earlier(inputs->hardware, best, &out->candidates[out->candidate_count++]);
        count++;
    }
    if (count < 2 || !request->shareable) return best;
    candidate *sharing = &out->candidates[out->candidate_count++];
    *sharing = weigh_sharing(inputs, first, count);
    /* Work that has to be streamed anyway loses nothing by being offered to all. */
    return request->estimate_bytes > gpus[best->place].capacity_bytes
               ? sharing
               : earlier(inputs->hardware, best, sharing);
}

/* Buy or rent: move the inputs to the rival once staying has cost as much as the move would.
 * Otherwise each input that stays is charged its share of what staying costs this time. */
static bool move_pays(const planning *inputs, plan *out) {
    const plan_request *request = inputs->request;
    const candidate *rival = out->rival;
    double gain = out->chosen->total_seconds - rival->settled_seconds;
    if (gain <= 0) return false;
    int direction = rival->place == HOST ? TOWARDS_HOST : TOWARDS_GPU;
    double moves[BERTH_MAX_OPERANDS], all_moves = 0, credit = 0;
    for (int i = 0; i < request->operand_count; i++) {
        moves[i] = move_seconds(inputs, &request->operands[i], rival->place);
        all_moves += moves[i];
    }
    if (all_moves <= 0) return false;
    double price = rival->total_seconds - rival->settled_seconds;
    for (int i = 0; i < request->operand_count; i++) {
        const plan_operand *operand = &request->operands[i];
        double share = moves[i] / all_moves;
        credit +=
            fmin(share * price, operand->rent_seconds[direction] + gain * operand->queued_reads);
        out->rent_seconds[i] = share * gain;
    }
    return rival->total_seconds - credit < out->chosen->total_seconds;
}

static plan_reason take_rival(plan *out, plan_reason reason) {
    const candidate *rival = out->rival;
    out->rival = out->chosen;
    out->chosen = rival;
    return reason;
}

static plan_reason choose_by_cost(const planning *inputs, plan *out) {
    plan_reason reason = REASON_EARLIEST;
    if (out->rival->total_seconds < out->chosen->total_seconds) take_rival(out, reason);
    if (move_pays(inputs, out)) reason = take_rival(out, REASON_MOVE_PAYS);

    if (!inputs->hardware->started) {
        if (out->chosen->place == HOST) return REASON_NOT_WORTH_STARTING;
        const candidate *gpu = out->chosen;
        double on_gpu = reason == REASON_MOVE_PAYS ? gpu->settled_seconds : gpu->total_seconds;
        out->start_rent_seconds = out->rival->total_seconds - on_gpu;
        bool at_once = out->rival->total_seconds - gpu->total_seconds >= GPU_START_SECONDS;
        return take_rival(out, at_once ? REASON_START_PAYS : REASON_NOT_STARTED);
    }
    if (reason == REASON_EARLIEST && inputs->request->may_experiment &&
        trial_is_due(out->chosen, out->rival))
        return take_rival(out, REASON_TRIAL);
    return reason;
}

/* Starts with the CPU chosen, if it is allowed, and the best GPU as its rival. */
static plan_reason choose(const planning *inputs, plan *out) {
    const plan_request *request = inputs->request;
    if (!out->chosen) return take_rival(out, request->restriction);
    if (request->restriction) return request->restriction;
    if (!inputs->hardware->contexts) return REASON_NO_GPU;
    if (request->policy == POLICY_BUDGET &&
        request->estimate_bytes >= inputs->hardware->budget_bytes)
        return REASON_NOT_BELOW_BUDGET;
    if (!out->rival) return REASON_TOO_LARGE;
    if (request->policy == POLICY_BUDGET) return take_rival(out, REASON_BELOW_BUDGET);
    return choose_by_cost(inputs, out);
}

berth_status plan_operation(const machine *hardware, const cost_model *model,
                            const plan_request *request, plan *out) {
    const planning inputs = {hardware, model, request};
    out->candidate_count = 0;
    out->chosen = NULL;
    out->start_rent_seconds = 0;
    for (int i = 0; i < request->operand_count; i++) out->rent_seconds[i] = 0;
    if (request->allowed & HOST_BIT) {
        out->candidates[out->candidate_count++] = weigh_cpu(&inputs);
        out->chosen = out->candidates;
    }
    out->rival = weigh_gpus(&inputs, out);
    if (!out->chosen && !out->rival)
        return fail(BERTH_ERR_NO_MEMORY,
                    "it needs %s on a GPU and cannot be split any further; no context has that",
                    size_text(request->least_bytes).text);

    plan_reason reason = choose(&inputs, out);
    out->decision = (decision){
        .reason = reason,
        .place = out->chosen->place,
        .places = out->chosen->places,
        .estimate_bytes = request->estimate_bytes,
        .budget_bytes = hardware->budget_bytes,
        .seconds = out->chosen->total_seconds,
        .transfer_seconds = out->chosen->transfer_seconds,
        .compute_seconds = out->chosen->compute.seconds,
        .pays_rent = out->rival && out->rival->settled_seconds < out->chosen->total_seconds,
        .rival_seconds = out->rival ? out->rival->total_seconds : 0};
    return BERTH_OK;
}
