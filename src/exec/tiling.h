/* The splitter's first half: how a task's operands reach a context, and how it is cut into boxes.
 *
 * A tile is a box of the output, whole along the folded axes; a step is one box of a tile. Whole,
 * pipelined, over-budget and shared runs differ only in what is decided here. */
#pragma once

#include "task/task.h"

enum { MAX_LANDING_TILES = 64 };

typedef enum feed_mode {
    FEED_RESIDENT, /* the context has it, in a piece, before the first box */
    FEED_LANDING,  /* boxes land in that piece as they are needed, and outputs go on to the host */
    FEED_SCRATCH   /* boxes pass through a ring of scratch buffers, from and to the host */
} feed_mode;

/* What is known of a claim's part when the tiling is chosen. */
typedef struct whereabouts {
    uint64_t piece_bytes; /* what it takes of the budget unless it passes through scratch */
    bool here, on_host, wanted_on_host;
    bool can_land; /* the host has all of it, and its piece none */
} whereabouts;

typedef struct tiling {
    feed_mode modes[BERTH_MAX_OPERANDS]; /* of each claim */
    int64_t size[AXIS_COUNT], cuts[AXIS_COUNT];
    unsigned kept_axes;
    int64_t tile_count, step_count;
    uint64_t workspace_bytes, scratch_bytes;
    bool all_resident;
    bool lands;
} tiling;

typedef struct tiling_request {
    const task *task;
    whereabouts claims[BERTH_MAX_OPERANDS];
    uint64_t capacity_bytes;
    int sharers;      /* how many contexts pull tiles */
    bool fixed;       /* the boxes must not depend on where the operands are */
    bool is_streamed; /* what is not here has to pass through scratch */
    sizer sizer;
} tiling_request;

/* BERTH_ERR_NO_MEMORY if even the smallest box does not fit. */
berth_status tiling_choose(const tiling_request *request, tiling *out);

/* The memory that the smallest box needs. */
uint64_t tiling_least_bytes(const task *owner, sizer place);

/* The tile to run at a turn. Where boxes land, tiles come in growing squares, so that work starts
 * on the first panels and each new panel brings the most work with it. */
int64_t tiling_tile_at(const tiling *self, int64_t turn);

box tiling_tile(const tiling *self, const task *owner, int64_t tile);
box tiling_step(const tiling *self, const task *owner, int64_t tile, int64_t step);

/* Numbers the different parts of an operand that the boxes use. */
int64_t tiling_cell(const tiling *self, const operand *used, const box *part);

/* The scratch buffers of an operand: how many, and how large each is. */
int tiling_slot_count(const tiling *self, const operand *used);
uint64_t tiling_slot_bytes(const tiling *self, const operand *used);
