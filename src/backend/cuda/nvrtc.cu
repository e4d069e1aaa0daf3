/* NVRTC, which is opened only when an expression is worth compiling, and may be missing. */
#include <dlfcn.h>
#include <nvrtc.h>

#include <iterator>
#include <vector>

#include "backend/cuda/source.cuh"

namespace {

struct header {
    const char *name, *text;
};

/* NVRTC has no system headers. The rest are the files that the interpreter was built from. */
const header headers[] = {
    {"stdint.h",
     "typedef long long int64_t; typedef unsigned long long uint64_t;\n"
     "typedef unsigned char uint8_t;\n"
     "#define UINT64_C(number) number##ULL\n"},
    {"math.h",
     "#define INFINITY __int_as_float(0x7f800000)\n"
     "#define NAN __int_as_float(0x7fc00000)\n"},
#include "sweep_headers.inc"
};

struct nvrtc_calls {
    decltype(&nvrtcCreateProgram) create;
    decltype(&nvrtcCompileProgram) compile;
    decltype(&nvrtcGetProgramLogSize) log_size;
    decltype(&nvrtcGetProgramLog) log;
    decltype(&nvrtcGetCUBINSize) binary_size;
    decltype(&nvrtcGetCUBIN) binary;
    decltype(&nvrtcDestroyProgram) destroy;
    std::string problem; /* empty if all were found */
};

nvrtc_calls open_nvrtc() {
    nvrtc_calls calls = {};
    std::string file = "libnvrtc.so." + std::to_string(CUDART_VERSION / 1000);
    void *library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    auto find = [&](const char *name, auto *out) {
        *out = reinterpret_cast<std::remove_pointer_t<decltype(out)>>(dlsym(library, name));
        return *out != nullptr;
    };
    if (!library || !find("nvrtcCreateProgram", &calls.create) ||
        !find("nvrtcCompileProgram", &calls.compile) ||
        !find("nvrtcGetProgramLogSize", &calls.log_size) ||
        !find("nvrtcGetProgramLog", &calls.log) || !find("nvrtcGetCUBINSize", &calls.binary_size) ||
        !find("nvrtcGetCUBIN", &calls.binary) || !find("nvrtcDestroyProgram", &calls.destroy)) {
        calls.problem = dlerror();
    }
    return calls;
}

berth_status compile_program(const nvrtc_calls &nvrtc, nvrtcProgram made, int capability,
                             std::string *binary) {
    std::string architecture = "--gpu-architecture=sm_" + std::to_string(capability);
    const char *options[] = {architecture.c_str(), "--std=c++17", "--fmad=false",
                             "--device-as-default-execution-space"};
    size_t bytes = 0;
    if (nvrtc.compile(made, int(std::size(options)), options) == NVRTC_SUCCESS &&
        nvrtc.binary_size(made, &bytes) == NVRTC_SUCCESS) {
        binary->resize(bytes);
        if (nvrtc.binary(made, binary->data()) == NVRTC_SUCCESS) return BERTH_OK;
    }
    nvrtc.log_size(made, &bytes);
    std::string log(bytes, '\0');
    nvrtc.log(made, log.data());
    return fail(BERTH_ERR_SYSTEM, "NVRTC failed: %s", log.c_str());
}

} // namespace

berth_status compile_source(const std::string &source, int capability, std::string *binary) {
    static const nvrtc_calls &nvrtc = *new nvrtc_calls(open_nvrtc()); /* outlives exit handlers */
    if (!nvrtc.problem.empty()) {
        return fail(BERTH_ERR_SYSTEM, "NVRTC did not load: %s", nvrtc.problem.c_str());
    }
    std::vector<const char *> names, texts;
    for (const header &each : headers) {
        names.push_back(each.name);
        texts.push_back(each.text);
    }
    nvrtcProgram made;
    if (nvrtc.create(&made, source.c_str(), "sweep.cu", int(names.size()), texts.data(),
                     names.data()) != NVRTC_SUCCESS) {
        return fail(BERTH_ERR_SYSTEM, "NVRTC refused a program");
    }
    berth_status status = compile_program(nvrtc, made, capability, binary);
    nvrtc.destroy(&made);
    return status;
}
