/* berth features: one PRESENT or ABSENT line a feature, for scripts. Other lines start with //. */
#include <stdio.h>

#include "cli/machine.h"
#include "cli/report.h"

static const struct {
    const char *name;
    uint32_t bit;
} features[] = {
    {"DYNAMIC_PARALLELISM", BERTH_FEATURE_DYNAMIC_PARALLELISM},
    {"PERSISTENT_L2_CACHING", BERTH_FEATURE_PERSISTENT_L2_CACHING},
    {"TENSOR_CORES", BERTH_FEATURE_TENSOR_CORES},
    {"FP16_TENSOR_CORES", BERTH_FEATURE_FP16_TENSOR_CORES},
    {"INT8", BERTH_FEATURE_INT8},
    {"INT8_TENSOR_CORES", BERTH_FEATURE_INT8_TENSOR_CORES},
    {"COMPRESSIBLE_MEMORY", BERTH_FEATURE_COMPRESSIBLE_MEMORY},
};

/* Work may land on any context, so a feature is present only if all of them have it. */
static void print_feature(const char *name, int having, int total, const char *counted) {
    if (having > 0 && having < total)
        printf("// only %d of %d %s have %s\n", having, total, counted, name);
    printf("%s: %s\n", having > 0 && having == total ? "PRESENT" : "ABSENT", name);
}

static int count_contexts_with(const machine *host, uint32_t bit) {
    int count = 0;
    for (int i = 0; i < host->context_count; i++) count += (host->contexts[i].features & bit) != 0;
    return count;
}

static int count_peer_pairs(const machine *host) {
    int count = 0;
    for (int i = 0; i < host->context_count; i++)
        for (int j = 0; j < i; j++)
            count += berth_pool_peer(host->pool, i, j) && berth_pool_peer(host->pool, j, i);
    return count;
}

static exit_status print_features(const invocation *call, const machine *host) {
    (void)call;
    int count = host->context_count;
    if (count == 0) printf("// no GPU: %s\n", host->info.problem);
    for (int i = 0; i < count; i++)
        printf("// %s: %s, compute capability %d.%d\n", context_phrase(host->pool, i).text,
               host->contexts[i].name, host->contexts[i].compute_major,
               host->contexts[i].compute_minor);
    for (int i = 0; i < COUNT_OF(features); i++)
        print_feature(features[i].name, count_contexts_with(host, features[i].bit), count, "GPUs");
    print_feature("P2P", count_peer_pairs(host), count * (count - 1) / 2, "pairs");
    return EXIT_OK;
}

static exit_status run(const invocation *call) { return with_machine(call, print_features); }

const command features_command = {
    .name = "features",
    .forms = {""},
    .summary = "Say which hardware features all the GPUs have",
    .run = run,
};
