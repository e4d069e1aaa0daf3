/* Compiles one sweep. It is a program of its own because NVRTC is no guest for another's process:
 * it takes over SIGINT and SIGTERM while it works, and does not survive an exit or a fork
 * meanwhile. */
#include <nvrtc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/cuda/nvrtc/protocol.h"
#include "base/sizes.h"

enum { FIRST_RELEASE_WITH_CACHE = 12090 };

/* NVRTC has no system headers. The rest are the files that the interpreter was built from. */
static const struct {
    const char *name, *text;
} headers[] = {
    {"stdint.h",
     "typedef long long int64_t; typedef unsigned long long uint64_t;\n"
     "typedef unsigned char uint8_t; typedef unsigned uint32_t;\n"
     "#define UINT64_C(number) number##ULL\n"},
    {"math.h",
     "#define INFINITY __int_as_float(0x7f800000)\n"
     "#define NAN __int_as_float(0x7fc00000)\n"},
#include "sweep_headers.inc"
};

static int own_release(void) {
    int major = 0, minor = 0;
    nvrtcVersion(&major, &minor);
    return 1000 * major + 10 * minor;
}

static nvrtcResult compile(const char *source, const char *capability, nvrtcProgram *out) {
    const char *names[COUNT_OF(headers)], *texts[COUNT_OF(headers)];
    for (int i = 0; i < COUNT_OF(headers); i++) {
        names[i] = headers[i].name;
        texts[i] = headers[i].text;
    }
    nvrtcResult result =
        nvrtcCreateProgram(out, source, "sweep.cu", COUNT_OF(headers), texts, names);
    if (result != NVRTC_SUCCESS) return result;

    char architecture[64];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%s", capability);
    const char *options[] = {architecture, "--std=c++17", "--fmad=false",
                             "--device-as-default-execution-space", "--no-cache"};
    return nvrtcCompileProgram(*out, COUNT_OF(options) - (own_release() < FIRST_RELEASE_WITH_CACHE),
                               options);
}

static bool print_part(nvrtcProgram program, nvrtcResult (*measure)(nvrtcProgram, size_t *),
                       nvrtcResult (*read)(nvrtcProgram, char *)) {
    size_t bytes = 0;
    char *part = measure(program, &bytes) == NVRTC_SUCCESS ? malloc(bytes) : NULL;
    bool printed =
        part && read(program, part) == NVRTC_SUCCESS && fwrite(part, 1, bytes, stdout) == bytes;
    free(part);
    return printed;
}

int main(int count, char **arguments) {
    if (count != 4) {
        puts("berth runs this program itself, to compile its kernels");
        return EXIT_FAILURE;
    }
    long release = strtol(arguments[2], NULL, 10);
    if (release && release != own_release()) {
        printf("NVRTC is release %d, and might round otherwise than %ld", own_release(), release);
        return EXIT_FAILURE;
    }
    nvrtcProgram program = NULL;
    nvrtcResult result = compile(arguments[3], arguments[1], &program);
    bool is_done = result == NVRTC_SUCCESS && print_part(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
    if (is_done) {
        fputs(END_OF_BINARY, stdout);
    } else {
        printf("%s: ", nvrtcGetErrorString(result));
        print_part(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    }
    nvrtcDestroyProgram(&program);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
