/* Listing devices, and choosing one. */
#ifndef DEVICE_SELECT_H
#define DEVICE_SELECT_H

#include "device/registry.h"

/* `selector` is as for clarion_device_open(). */
clarion_status select_device(const char *selector, physical_device **device);

#endif
