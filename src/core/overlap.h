/*
 * Whether strided views share elements. Slices of one buffer often interleave without touching,
 * so comparing their extents is not enough. Layouts must lie within their buffer.
 */
#ifndef CORE_OVERLAP_H
#define CORE_OVERLAP_H

#include "core/layout.h"

/* For two layouts in one buffer. Also true if a bounded search cannot tell. */
bool layouts_may_overlap(const layout *a, const layout *b);

/* Whether two indices share an element. Also true if a bounded search cannot tell. */
bool layout_may_overlap_itself(const layout *l);

#endif
