/* The starting figures. They need only be near: measurements correct them. */
#include "plan/machine.h"

#include <math.h>

#include "base/text.h"

processor describe_cpu(int threads) {
    return (processor){.launch_seconds = 0.1e-6,
                       .team_seconds = 20e-6,
                       .units = threads,
                       .unit_flops = {35e9, 70e9},
                       .unit_bandwidth = 14e9,
                       .bandwidth = fmin(10e9 * threads, 80e9)};
}

gpu_description describe_gpu(const berth_device_info *info, int threads) {
    const double flops_a_clock = 256, attained = 0.85;
    double single = attained * flops_a_clock * 1e3 * fmax(info->clock_khz, 1e5);
    /* Cards with fast float64 have had tensor cores for it since Ampere. */
    bool tensor = info->single_to_double_ratio <= 2 && info->compute_major >= 8;
    double ratio = tensor ? 1 : fmax(info->single_to_double_ratio, 1);
    double bandwidth =
        fmax(attained * 2e3 * info->memory_clock_khz * info->memory_bus_bits / 8, 1e11);
    uint64_t id = text_hash(TEXT_HASH_START, info->name);
    return (gpu_description){.chip = {.id = id,
                                      .launch_seconds = 5e-6,
                                      .units = fmax(info->multiprocessors, 1),
                                      .unit_flops = {single / ratio, single},
                                      .unit_bandwidth = bandwidth,
                                      .bandwidth = bandwidth,
                                      .is_steady = true},
                             .link = {.id = id,
                                      .launch_seconds = 10e-6,
                                      .team_seconds = 60e-6,
                                      .units = threads,
                                      .unit_flops = {1, 1},
                                      .unit_bandwidth = 7e9,
                                      .bandwidth = fmin(6e9 * threads, 40e9)},
                             .card = info->ordinal,
                             .capacity_bytes = info->available_bytes,
                             .state.room_bytes = info->available_bytes};
}

gpu_description describe_typical_gpu(int threads) {
    berth_device_info typical = {.compute_major = 8,
                                 .multiprocessors = 100,
                                 .clock_khz = 1400000,
                                 .memory_clock_khz = 1200000,
                                 .memory_bus_bits = 5120,
                                 .single_to_double_ratio = 2,
                                 .available_bytes = UINT64_C(16) << 30};
    return describe_gpu(&typical, threads);
}

place_set places_with_room(const machine *hardware, place_set allowed, uint64_t least_bytes) {
    place_set contexts = allowed & hardware->contexts, places = allowed & HOST_BIT;
    FOR_EACH_PLACE(index, contexts) {
        if (!hardware->started || least_bytes <= hardware->gpus[index].capacity_bytes)
            places |= place_bit(index);
    }
    return places;
}

double formula_seconds(const processor *who, const estimate *work) {
    double computing = work->flops / who->unit_flops[work->dtype == BERTH_F32];
    double alone = larger(computing, work->bytes / who->unit_bandwidth);
    double launching = who->launch_seconds * work->launches;
    if (alone <= who->team_seconds) return launching + alone;
    double together =
        who->team_seconds + larger(computing / who->units, work->bytes / who->bandwidth);
    return launching + (together < alone ? together : alone);
}

static const char *const copy_families[] = {"upload", "download"};

bool is_copy_family(const char *family) {
    return same_word(family, copy_families[0]) || same_word(family, copy_families[1]);
}

estimate copy_estimate(bool to_host, uint64_t bytes) {
    return (estimate){.family = copy_families[to_host],
                      .dtype = BERTH_F64,
                      .extent = {(int64_t)(bytes / 2), 1, 1},
                      .bytes = (double)bytes,
                      .launches = 1};
}
