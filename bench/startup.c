/*
 * The two processes that startup.py times. `startup op` opens a device through Clarion, runs one
 * op, and prints the device's name. `startup context NAME` only creates an OpenCL context on it.
 */
#include <CL/cl.h>
#include <clarion/clarion.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64, MAX_NAME = 1024 };

static cl_device_id find_device(cl_platform_id platform, const char *wanted)
{
    cl_device_id devices[MAX_DEVICES];
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count) != CL_SUCCESS)
        return NULL;
    for (cl_uint i = 0; i < count && i < MAX_DEVICES; i++) {
        char name[MAX_NAME];
        if (clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof name, name, NULL) == CL_SUCCESS &&
            strstr(name, wanted))
            return devices[i];
    }
    return NULL;
}

static int create_context(const char *name)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
        count = 0;
    cl_device_id device = NULL;
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS && !device; i++)
        device = find_device(platforms[i], name);

    cl_context context = device ? clCreateContext(NULL, 1, &device, NULL, NULL, NULL) : NULL;
    if (!context) {
        fprintf(stderr, "cannot create an OpenCL context on '%s'\n", name);
        return EXIT_FAILURE;
    }
    return clReleaseContext(context) == CL_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_op(void)
{
    float values[] = {-20, 0, 20};
    const int64_t length = 3;
    clarion_device *device = NULL;
    clarion_tensor *x = NULL;
    clarion_tensor *y = NULL;

    bool failed =
        clarion_device_open(NULL, NULL, &device) ||
        clarion_tensor_from_host(device, CLARION_F32, &length, 1, values, sizeof values, &x) ||
        clarion_gelu(device, x, false, &y) || clarion_tensor_read(device, y, values, sizeof values);
    if (failed) {
        fprintf(stderr, "%s\n", clarion_last_error());
    } else if (values[0] > -1e-6F && values[2] > 19.99F) {
        puts(clarion_device_get_info(device)->name);
    } else {
        fprintf(stderr, "gelu of -20 and 20 gave %g and %g\n", values[0], values[2]);
        failed = true;
    }
    clarion_tensor_release(y);
    clarion_tensor_release(x);
    clarion_device_release(device);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "op") == 0)
        return run_op();
    if (argc == 3 && strcmp(argv[1], "context") == 0)
        return create_context(argv[2]);
    fputs("usage: startup op | startup context DEVICE_NAME\n", stderr);
    return 2;
}
