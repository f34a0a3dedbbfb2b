/* How a test steers the imitation "faulty". The layer exports one fault_controls, by this name. */
#ifndef TESTS_LAYER_CONTROLS_H
#define TESTS_LAYER_CONTROLS_H

#include <stddef.h>

#define FAULT_CONTROLS "imitation_fault_controls"

typedef enum driver_fault {
    DRIVER_IS_SOUND,
    DRIVER_REFUSES, /* One call returns the code. It does nothing, unless it is a release. */
    DRIVER_ABORTS,  /* One command is queued but does not run. Only its event tells, by the code. */
    DRIVER_SPREADS, /* As DRIVER_ABORTS, and each later barrier fails for having waited. */
    DRIVER_RESETS,  /* As DRIVER_ABORTS, and no queue can be made after it. The old ones seem well.
                     */
    DRIVER_IS_LOST  /* That call and all after it return the code. */
} driver_fault;

typedef struct fault_controls {
    /* Strike after `spared` calls, or for a fault that aborts, that many commands. */
    void (*arm)(driver_fault fault, long spared, int code);
    /* The name of the function that was struck since arm(), or NULL. */
    const char *(*victim)(void);

    /*
     * Give the device this much memory, or for 0 all of it. A buffer takes its share when it is
     * made, or if `is_lazy` when a command first uses it. It gives it back once it is released and
     * its work has ended, which under a limit is not before the queue's next clFinish().
     */
    void (*limit_memory)(size_t bytes, int is_lazy);

    /* Creations and retains, less releases. Releasing what is not held ends the process. */
    long (*references)(void);

    /* Before the first context: make real ones, and build each program anew. See recycle.c. */
    void (*stop_recycling)(void);
} fault_controls;

#endif
