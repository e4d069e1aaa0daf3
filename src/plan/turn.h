/* A task's turn in a plan, a way for it to run, and the times that all such ways are made of. */
#pragma once

#include "plan/batch.h"
#include "plan/model.h"

#define UNHIDDEN_SHARE 0.3 /* of a pipeline's shorter side, as it fills and empties */

typedef struct candidate {
    int place;
    place_set places; /* none if the task can go nowhere */
    bool streams;     /* its operands pass through, from the host and back */
    spreading spreading;
    bool streams_rest; /* this and the next are for one that is spread */
    float kept_share;
    double transfer_seconds, queue_seconds, total_seconds;
    double return_seconds;    /* the part of the transfers that brings results back */
    double first_use_seconds; /* a part of the total */
    prediction compute;
    prediction end_to_end; /* all but the queue, if much comes from the host; else its key is 0 */
} candidate;

/* What the model has said of a task, which every plan asks again. All zeros is nothing yet. */
typedef struct task_times {
    prediction on_cpu, on_gpu;
    uint64_t gpu_id;
} task_times;

typedef struct operand_state {
    uint64_t bytes;
    place_set places; /* where what it reads is; none if it reads nothing */
    bool writes, wanted_on_host;
    band_places bands;
} operand_state;

/* A task's turn. Times count from now. */
typedef struct task_turn {
    const machine *hardware;
    const cost_model *model;
    double cpu_free_seconds;
    double caller_free_seconds; /* one thread launches the GPU's work and runs the brief tasks */
    gpu_state gpus[MAX_CONTEXTS];

    const plan_task *task;
    place_set allowed; /* where it may go, under any plan */
    bool is_settled;   /* its inputs are taken to have moved */
    task_times *times;
    double ready_seconds; /* until its inputs exist */
    operand_state operands[BERTH_MAX_OPERANDS];
} task_turn;

/* The host copies every byte that is streamed, so it could have made one pass over them as soon. */
static inline bool may_gain_by_streaming(const task_turn *now) {
    const processor *cpu = &now->hardware->cpu;
    const estimate *work = &now->task->work;
    return work->flops / (cpu->units * cpu->unit_flops[work->dtype == BERTH_F32]) >
           work->bytes / cpu->bandwidth;
}

static inline double link_seconds(const cost_model *model, const gpu_description *gpu, bool to_host,
                                  uint64_t bytes) {
    if (!bytes) return 0;
    estimate copy = copy_estimate(to_host, bytes);
    return model_predict(model, &gpu->link, &copy).seconds;
}

static inline double copy_seconds(const task_turn *now, int index, bool to_host, uint64_t bytes) {
    return link_seconds(now->model, &now->hardware->gpus[index], to_host, bytes);
}

static inline double overlapped(double a, double b) {
    return larger(a, b) + UNHIDDEN_SHARE * smaller(a, b);
}

static inline const prediction *predict_on_cpu(const task_turn *now) {
    prediction *known = &now->times->on_cpu;
    if (!known->key) *known = model_predict(now->model, &now->hardware->cpu, &now->task->work);
    return known;
}

static inline const prediction *predict_on_gpu(const task_turn *now, int index) {
    const processor *chip = &now->hardware->gpus[index].chip;
    prediction *known = &now->times->on_gpu;
    if (known->key && now->times->gpu_id == chip->id) return known;
    now->times->gpu_id = chip->id;
    *known = model_predict(now->model, chip, &now->task->work);
    /* Events time the kernels, but launching them takes the host this long whatever they do. */
    known->seconds = larger(known->seconds, chip->launch_seconds * now->task->work.launches);
    return known;
}
