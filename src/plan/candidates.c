#include "plan/candidates.h"

#include <math.h>

#include "base/sizes.h"

#define UNHIDDEN_SHARE 0.3     /* of a pipeline's shorter side, as it fills and empties */
#define SHARING_SECONDS 300e-6 /* threads and leases for the other contexts */
#define DIRTY_SHARE 0.5        /* of evicted bytes, which have to be written back */

/* Smaller copies take one thread and overlap with nothing, and their many shapes would fill the
 * model. */
#define LEAST_END_TO_END_BYTES (64 * KIB)

static double copy_seconds(const planning *inputs, int index, bool to_host, uint64_t bytes) {
    if (!bytes) return 0;
    estimate copy = copy_estimate(to_host, bytes);
    return model_predict(inputs->model, &inputs->hardware->gpus[index].link, &copy).seconds;
}

double move_seconds(const planning *inputs, const plan_operand *operand, int place) {
    if (!operand->reads || !operand->places || operand->places >> place & 1) return 0;
    if (operand->places & HOST_BIT) return copy_seconds(inputs, place, false, operand->bytes);
    return copy_seconds(inputs, first_place(operand->places), true, operand->bytes);
}

static double total_moves(const planning *inputs, int place) {
    double seconds = 0;
    for (int i = 0; i < inputs->request->operand_count; i++)
        seconds += move_seconds(inputs, &inputs->request->operands[i], place);
    return seconds;
}

static double overlapped(double a, double b) { return fmax(a, b) + UNHIDDEN_SHARE * fmin(a, b); }

candidate weigh_cpu(const planning *inputs) {
    candidate out = {.place = HOST, .places = HOST_BIT};
    out.compute = model_predict(inputs->model, &inputs->hardware->cpu, &inputs->request->work);
    out.transfer_seconds = total_moves(inputs, HOST);
    /* CPU tasks run side by side, so each slows this one by no more than its own length. */
    out.queue_seconds = fmax(inputs->request->ready_seconds,
                             fmin(inputs->hardware->cpu_queue_seconds, out.compute.seconds));
    out.settled_seconds = out.queue_seconds + out.compute.seconds;
    out.total_seconds = out.settled_seconds + out.transfer_seconds;
    return out;
}

/* Streams every operand from the host and back. Work that reuses its inputs reads them again. */
static double streaming_seconds(const planning *inputs, int index, double pieces) {
    const plan_request *request = inputs->request;
    bool reuses = request->shareable && request->work.flops > 16 * request->work.bytes;
    double up = 0, down = 0;
    for (int i = 0; i < request->operand_count; i++) {
        const plan_operand *operand = &request->operands[i];
        if (operand->reads) up += copy_seconds(inputs, index, false, operand->bytes);
        if (operand->writes) down += copy_seconds(inputs, index, true, operand->bytes);
    }
    return total_moves(inputs, HOST) + overlapped(reuses ? up * sqrt(pieces) : up, down);
}

static void weigh_resident(const planning *inputs, candidate *out) {
    const plan_request *request = inputs->request;
    uint64_t missing_bytes = 0;
    double moves = total_moves(inputs, out->place), returning = 0;
    for (int i = 0; i < request->operand_count; i++) {
        const plan_operand *operand = &request->operands[i];
        if (!(operand->places & out->places)) missing_bytes += operand->bytes;
        if (operand->writes && operand->wanted_on_host)
            returning += copy_seconds(inputs, out->place, true, operand->bytes);
    }
    uint64_t evicted = size_sub(missing_bytes, inputs->hardware->gpus[out->place].room_bytes);
    moves += DIRTY_SHARE * copy_seconds(inputs, out->place, true, evicted);
    out->transfer_seconds = moves + returning;
    out->return_seconds = returning;
    out->settled_seconds = out->queue_seconds + out->compute.seconds + returning;
    out->total_seconds = out->settled_seconds + moves;
    if (request->shareable && moves > 0 && missing_bytes >= 2 * PIPELINED_TILE_BYTES)
        out->total_seconds =
            out->queue_seconds + overlapped(overlapped(moves, returning), out->compute.seconds);
}

/* A time that has been measured from end to end overrules the sum of its parts. */
static void weigh_end_to_end(const planning *inputs, bool streams, candidate *out) {
    const plan_request *request = inputs->request;
    const gpu_description *gpu = &inputs->hardware->gpus[out->place];
    uint64_t up_bytes = 0, down_bytes = 0;
    for (int i = 0; i < request->operand_count; i++) {
        const plan_operand *operand = &request->operands[i];
        bool arrives = operand->reads && operand->places && !(operand->places & out->places);
        if (arrives && !(operand->places & HOST_BIT)) return;
        if (arrives) up_bytes += operand->bytes;
        if (operand->writes && (operand->wanted_on_host || streams)) down_bytes += operand->bytes;
    }
    bool evicts = !streams && up_bytes > gpu->room_bytes; /* which that time leaves out */
    if (up_bytes < LEAST_END_TO_END_BYTES || evicts) return;
    out->end_to_end = model_predict_end_to_end(inputs->model, &gpu->link, &out->compute, up_bytes,
                                               down_bytes, out->total_seconds - out->queue_seconds);
    out->total_seconds = out->queue_seconds + out->end_to_end.seconds;
    out->settled_seconds =
        streams ? out->total_seconds : fmin(out->settled_seconds, out->total_seconds);
}

candidate weigh_context(const planning *inputs, int index) {
    const gpu_description *gpu = &inputs->hardware->gpus[index];
    const plan_request *request = inputs->request;
    candidate out = {.place = index, .places = place_bit(index)};
    out.compute = model_predict(inputs->model, &gpu->chip, &request->work);
    /* Events time the kernels, but launching them takes the host this long whatever they do. */
    out.compute.seconds =
        fmax(out.compute.seconds, gpu->chip.launch_seconds * request->work.launches);
    out.queue_seconds = fmax(request->ready_seconds, gpu->queue_seconds);
    bool streams = request->estimate_bytes > gpu->capacity_bytes;
    if (!streams) {
        weigh_resident(inputs, &out);
    } else {
        double pieces = (double)request->estimate_bytes / (double)gpu->capacity_bytes;
        out.transfer_seconds = streaming_seconds(inputs, index, pieces);
        out.total_seconds =
            out.queue_seconds + overlapped(out.transfer_seconds, out.compute.seconds);
        out.settled_seconds = out.total_seconds;
    }
    weigh_end_to_end(inputs, streams, &out);
    return out;
}

candidate weigh_sharing(const planning *inputs, const candidate *each, int count) {
    const gpu_description *gpus = inputs->hardware->gpus;
    const candidate *first = each;
    place_set places = 0;
    double speed = 0, queued_share = 0;
    uint64_t least_capacity = UINT64_MAX;
    for (const candidate *member = each; member < each + count; member++) {
        bool new_card = true;
        FOR_EACH_PLACE(other, places) new_card &= gpus[other].card != gpus[member->place].card;
        if (new_card) {
            speed += 1 / member->compute.seconds;
            queued_share += fmin(member->queue_seconds / member->compute.seconds, 1);
        }
        places |= member->places;
        least_capacity = size_min(least_capacity, gpus[member->place].capacity_bytes);
        if (member->queue_seconds < first->queue_seconds) first = member;
    }
    double pieces = fmax(count, (double)inputs->request->estimate_bytes / (double)least_capacity);
    candidate out = {.place = first->place, .places = places, .compute.seconds = 1 / speed};
    out.queue_seconds = fmax(first->queue_seconds, queued_share / speed);
    out.transfer_seconds = streaming_seconds(inputs, first->place, pieces);
    out.total_seconds =
        SHARING_SECONDS + out.queue_seconds + overlapped(out.transfer_seconds, out.compute.seconds);
    out.settled_seconds = out.total_seconds;
    return out;
}
