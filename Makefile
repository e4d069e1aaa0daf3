# A front to CMake for a first look: `make demo`, `make test`. See docs/building.md.
BUILD ?= build
JOBS ?= $(shell nproc)
CUDA_ARCH ?=
CMAKE_FLAGS ?=

PACKAGES = gcc libc6-dev cmake pkg-config libopenblas-dev uthash-dev libdlpack-dev
TEST_PACKAGES = python3-dev python3-numpy g++ libopenmpi-dev openmpi-bin libcmocka-dev locales python3

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all demo test clean

# $(call build,PACKAGES,CMAKE OPTIONS). Packages that cannot be installed may be there in another
# form, so the build is tried anyway; if it cannot start, the advice is repeated as the last word.
define build
@scripts/install-packages $(1) || true
@cmake -S . -B "$(BUILD)" $(2) $(if $(CUDA_ARCH),"-DCMAKE_CUDA_ARCHITECTURES=$(CUDA_ARCH)") \
    $(CMAKE_FLAGS) || { scripts/install-packages --advise $(1); exit 1; }
@cmake --build "$(BUILD)" --parallel $(JOBS)
endef

all:
	$(call build,$(PACKAGES),-DBUILD_TESTING=OFF)

demo: all
	@printf '\n== What berth finds on this machine\n'
	@"$(BUILD)/bin/berth" info
	@printf '\n== A regression: employment in the United States, 1947 to 1962 (NIST Longley)\n'
	@"$(BUILD)/bin/berth" solve data/nist/longley.csv --response employed --intercept
	@printf '\n== A small product and a large one\n'
	@"$(BUILD)/bin/example-placement"

# Tests on a real GPU run one at a time, since some take most of its memory.
test:
	$(call build,$(PACKAGES) $(TEST_PACKAGES),-DBUILD_TESTING=ON)
	ctest --test-dir "$(BUILD)" --output-on-failure --label-exclude gpu --parallel $(JOBS)
	ctest --test-dir "$(BUILD)" --output-on-failure --label-regex gpu

clean:
	@if [ -f "$(BUILD)/CMakeCache.txt" ]; then cmake --build "$(BUILD)" --target clean; fi
