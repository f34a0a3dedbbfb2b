/*
 * Keeping the host's signal handlers. A driver that compiles with LLVM replaces some fifteen of
 * them when it starts or first builds, and PoCL adds one that hides integer division by zero.
 * Clarion's kernels never divide an integer by zero, so they need none of these.
 */
#ifndef OPENCL_RUNTIME_SIGNALS_H
#define OPENCL_RUNTIME_SIGNALS_H

/* Call these around anything that may start a driver or compile. Pairs may nest or overlap. */
void signals_save(void);
void signals_restore(void);

#endif
