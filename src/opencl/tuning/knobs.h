/*
 * The numbers that `clarion tune` may change. An engine keeps its own default for each, and asks
 * knob_or() for it. Every op must be right with every value that knobs.c lists.
 */
#ifndef OPENCL_TUNING_KNOBS_H
#define OPENCL_TUNING_KNOBS_H

#include <clarion/opencl.h>

#include "core/message.h"

typedef enum knob_number {
    KNOB_VECTOR_BYTES,
    KNOB_GROUP_SIZE,
    KNOB_ITEMS_PER_UNIT,
    KNOB_ITEM_VECTORS,
    KNOB_TILE_ROWS, /* These two are set together. */
    KNOB_TILE_COLUMNS,
    KNOB_TILE_DEPTH,
    KNOB_NUMBER_COUNT
} knob_number;

typedef struct knobs {
    uint16_t numbers[KNOB_NUMBER_COUNT]; /* 0 leaves the default. */
} knobs;

static inline int64_t knob_or(const knobs *k, knob_number which, int64_t preset)
{
    return k->numbers[which] ? k->numbers[which] : preset;
}

/* The knobs of both schedules, and then NULL. */
const clarion_opencl_knob *knob_describe(size_t index);

/* Read "name:value,name:value". Anything but the schedule's knobs and listed values is refused. */
clarion_status knobs_parse(const char *schedule_name, const char *text, knobs *out,
                           clarion_message *error);

#endif
