/* berth info: the GPUs in use, the skipped ones with reasons, peer access and the budget. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/json.h"
#include "cli/machine.h"
#include "cli/report.h"

static phrase version_phrase(int version) {
    if (version == 0) return (phrase){"none"};
    phrase result = {""};
    phrase_append(&result, "%d.%d", version / 1000, version % 1000 / 10);
    return result;
}

static void print_context(const machine *host, int context) {
    const berth_device_info *card = &host->contexts[context];
    printf("\n%s: %s\n", context_phrase(host->pool, context).text, card->name);
    printf("  UUID                %s\n", card->uuid);
    printf("  PCI bus id          %s (device %d)\n", card->pci_bus_id, card->ordinal);
    printf("  compute capability  %d.%d, %d multiprocessors\n", card->compute_major,
           card->compute_minor, card->multiprocessors);
    printf("  clocks              core %d MHz, memory %d MHz on %d bits\n", card->clock_khz / 1000,
           card->memory_clock_khz / 1000, card->memory_bus_bits);
    printf("  memory              %s total, %s free, %s available\n",
           bytes_phrase(card->total_bytes).text, bytes_phrase(card->free_bytes).text,
           bytes_phrase(card->available_bytes).text);
    if (*card->problem) printf("  problem             %s\n", card->problem);
}

static void print_peers(const machine *host) {
    printf("\npeer access, from row to column:\n%5s", "");
    for (int to = 0; to < host->context_count; to++) printf("%3d", to);
    for (int from = 0; from < host->context_count; from++) {
        printf("\n%5d", from);
        for (int to = 0; to < host->context_count; to++)
            printf("%3c", from == to ? '-' : berth_pool_peer(host->pool, from, to) ? 'Y' : 'N');
    }
    printf("\nsame compute capability: %s\n", host->info.same_compute_capability ? "yes" : "no");
}

static void print_clues(const berth_pool_info *info) {
    printf("\nif a GPU is missing, look at:\n");
    printf("  CUDA_VISIBLE_DEVICES    %s\n",
           *info->cuda_visible_devices ? info->cuda_visible_devices : "(empty)");
    printf("  NVIDIA_VISIBLE_DEVICES  %s\n",
           *info->nvidia_visible_devices ? info->nvidia_visible_devices : "(empty)");
    printf("  /dev/nvidia*            %s\n", *info->device_nodes ? info->device_nodes : "none");
    printf("  CUDA driver version     %s\n", version_phrase(info->driver_version).text);
    printf("  CUDA runtime version    %s\n", version_phrase(info->runtime_version).text);
}

static exit_status print_text(const invocation *call, const machine *host) {
    (void)call;
    printf("berth %s\n", berth_version());
    printf("back end:        %s%s\n", host->info.backend, host->simulated ? " (simulated)" : "");
    printf("CPU threads:     %d\n", host->info.threads);
    printf("GPU contexts:    %d\n", host->context_count);
    printf("initial budget:  %s (%" PRIu64 " bytes)\n", bytes_phrase(host->budget_bytes).text,
           host->budget_bytes);
    if (host->context_count == 0)
        printf("\nno GPU, so work runs on the CPU: %s\n", host->info.problem);

    for (int i = 0; i < host->context_count; i++) print_context(host, i);
    for (int i = 0; i < host->skipped_count; i++)
        printf("\nskipped device %d (%s): %s\n", host->skipped[i].ordinal, host->skipped[i].name,
               host->skipped[i].problem);
    if (host->context_count > 0) print_peers(host);
    if (host->context_count < 2) print_clues(&host->info);
    return EXIT_OK;
}

static void write_problem(json_writer *json, const char *problem) {
    json_string(json, "problem", *problem ? problem : NULL);
}

static void write_variable(json_writer *json, const char *key, const char *value) {
    json_string(json, key, strcmp(value, "(unset)") != 0 ? value : NULL);
}

static void write_cards(json_writer *json, const char *key, const berth_device_info *cards,
                        int count) {
    json_begin_array(json, key);
    for (const berth_device_info *card = cards; card < cards + count; card++) {
        json_begin_object(json, NULL);
        json_string(json, "name", card->name);
        json_int(json, "ordinal", card->ordinal);
        json_string(json, "uuid", card->uuid);
        json_string(json, "pci_bus_id", card->pci_bus_id);
        json_int(json, "compute_major", card->compute_major);
        json_int(json, "compute_minor", card->compute_minor);
        json_int(json, "multiprocessors", card->multiprocessors);
        json_int(json, "clock_khz", card->clock_khz);
        json_int(json, "memory_clock_khz", card->memory_clock_khz);
        json_int(json, "memory_bus_bits", card->memory_bus_bits);
        json_int(json, "lanes", card->lanes);
        json_uint(json, "total", card->total_bytes);
        json_uint(json, "free", card->free_bytes);
        json_uint(json, "available", card->available_bytes);
        write_problem(json, card->problem);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_peers(json_writer *json, const machine *host) {
    json_begin_array(json, "peers");
    for (int from = 0; from < host->context_count; from++) {
        json_begin_array(json, NULL);
        for (int to = 0; to < host->context_count; to++)
            json_bool(json, NULL, berth_pool_peer(host->pool, from, to));
        json_end_array(json);
    }
    json_end_array(json);
}

static exit_status print_json(const invocation *call, const machine *host) {
    (void)call;
    const berth_pool_info *info = &host->info;
    json_writer json = json_start(stdout);
    json_begin_object(&json, NULL);
    json_string(&json, "version", berth_version());
    json_string(&json, "backend", info->backend);
    json_bool(&json, "simulated", host->simulated);
    write_problem(&json, info->problem);
    json_int(&json, "threads", info->threads);
    json_uint(&json, "initial_budget", host->budget_bytes);
    write_cards(&json, "devices", host->contexts, host->context_count);
    write_cards(&json, "skipped", host->skipped, host->skipped_count);
    write_peers(&json, host);
    json_bool(&json, "same_compute_capability", info->same_compute_capability);
    json_int(&json, "driver_version", info->driver_version);
    json_int(&json, "runtime_version", info->runtime_version);
    write_variable(&json, "cuda_visible_devices", info->cuda_visible_devices);
    write_variable(&json, "nvidia_visible_devices", info->nvidia_visible_devices);
    json_string(&json, "device_nodes", info->device_nodes);
    json_end_object(&json);
    return EXIT_OK;
}

static exit_status run(const invocation *call) {
    return with_machine(call, call->flags[FLAG_JSON] ? print_json : print_text);
}

const command info_command = {
    .name = "info",
    .forms = {"[--json]"},
    .summary = "List the GPUs, the skipped ones, peer access and the initial budget",
    .flags = FLAG_BIT(FLAG_JSON),
    .run = run,
};
