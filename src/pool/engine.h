/* The lease calls of the public API, for the engine's own threads. */
#pragma once

#include "pool/lease.h"

/* Fails unless the lease is held; then notes that its stream may get work. */
berth_status lease_begin_work(const char *call, berth_lease *lease);
