/* Listing devices, and choosing one. */
#ifndef DISPATCH_SELECT_H
#define DISPATCH_SELECT_H

#include "dispatch/registry.h"

/* `selector` is as for clarion_device_open(). */
clarion_status select_device(const char *selector, physical_device **device);

#endif
