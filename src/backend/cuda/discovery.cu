/* Finds and describes the cards, without creating a context on any. */
#include <stdio.h>

#include "backend/cuda/device.cuh"

namespace {

const char *likely_cause(cudaError_t error, int driver_version) {
    switch (error) {
    case cudaErrorInsufficientDriver:
        return driver_version == 0 ? "no NVIDIA driver was found"
                                   : "the NVIDIA driver is older than berth's CUDA runtime";
    case cudaErrorStubLibrary:
        return "libcuda.so.1 is the toolkit's stub, not a driver; check LD_LIBRARY_PATH";
    case cudaErrorNoDevice:
        return "the NVIDIA driver shows no GPU; check CUDA_VISIBLE_DEVICES";
    case cudaErrorSystemDriverMismatch:
        return "the NVIDIA kernel module and libcuda differ in version";
    case cudaErrorInitializationError:
        return "CUDA cannot start, as happens in a process forked from one that used it";
    default:
        return cudaGetErrorString(error);
    }
}

/* Whether this is simply a machine or a process without a GPU, and not a broken installation. */
bool is_ordinary(cudaError_t error, int driver_version) {
    return error == cudaErrorNoDevice || error == cudaErrorInitializationError ||
           (error == cudaErrorInsufficientDriver && driver_version == 0);
}

berth_status survey(backend *, backend_survey *out) {
    *out = {0, 0, CUDART_VERSION};
    succeeded(nullptr, cudaDriverGetVersion(&out->driver_version));
    succeeded(nullptr, cudaRuntimeGetVersion(&out->runtime_version));

    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaSuccess && count == 0) error = cudaErrorNoDevice;
    if (!succeeded(nullptr, error)) {
        return fail(
            is_ordinary(error, out->driver_version) ? BERTH_ERR_NO_DEVICE : BERTH_ERR_DEVICE,
            "%s (%s)", likely_cause(error, out->driver_version), cudaGetErrorName(error));
    }
    TRY(load_driver());
    out->device_count = count;
    return BERTH_OK;
}

/* As nvidia-smi prints it. */
void format_uuid(const cudaUUID_t &uuid, char *text) {
    text += sprintf(text, "GPU");
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        text += sprintf(text, "%s%02x", starts_group ? "-" : "",
                        static_cast<unsigned char>(uuid.bytes[i]));
    }
}

/* For facts that not every platform gives. */
int attribute_or_zero(cudaDeviceAttr attribute, int ordinal) {
    int value = 0;
    return succeeded(nullptr, cudaDeviceGetAttribute(&value, attribute, ordinal)) ? value : 0;
}

bool compresses_memory(int ordinal) {
    constexpr auto attribute = CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED;
    CUdevice card;
    int supported = 0;
    return succeeded(nullptr, driver.get_device(&card, ordinal)) &&
           succeeded(nullptr, driver.get_attribute(&supported, attribute, card)) && supported;
}

berth_status describe(backend *, int ordinal, berth_device_info *out) {
    out->ordinal = ordinal;
    TRY(load_driver());
    relaxed_scope relaxed;
    cudaDeviceProp card;
    TRY(check(nullptr, "cudaGetDeviceProperties", cudaGetDeviceProperties(&card, ordinal)));

    snprintf(out->name, sizeof out->name, "%s", card.name);
    format_uuid(card.uuid, out->uuid);
    snprintf(out->pci_bus_id, sizeof out->pci_bus_id, "%04x:%02x:%02x.0", card.pciDomainID,
             card.pciBusID, card.pciDeviceID);
    out->compute_major = card.major;
    out->compute_minor = card.minor;
    out->multiprocessors = card.multiProcessorCount;
    out->clock_khz = attribute_or_zero(cudaDevAttrClockRate, ordinal);
    out->memory_clock_khz = attribute_or_zero(cudaDevAttrMemoryClockRate, ordinal);
    out->memory_bus_bits = card.memoryBusWidth;
    out->single_to_double_ratio =
        attribute_or_zero(cudaDevAttrSingleToDoublePrecisionPerfRatio, ordinal);
    out->total_bytes = card.totalGlobalMem;
    out->features = 0;
    if (card.persistingL2CacheMaxSize > 0) out->features |= BERTH_FEATURE_PERSISTENT_L2_CACHING;
    if (compresses_memory(ordinal)) out->features |= BERTH_FEATURE_COMPRESSIBLE_MEMORY;
    return BERTH_OK;
}

} // namespace

void add_discovery_calls(device_table *table) {
    table->survey = survey;
    table->describe = describe;
}
