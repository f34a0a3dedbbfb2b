/*
 * What tests/gpu/compilers.py asks of a driver's first device. It links with OpenCL alone, so that
 * it is easy to cross-compile.
 *
 * driver_client describe
 *     For each query that the platform or the device answers, print "answer", the query's number,
 *     and the answer's bytes in hexadecimal.
 * driver_client build SECONDS OPTIONS
 *     Build each file that standard input names, since a driver takes seconds to start. After each,
 *     print "done:", its kernel's private memory, and the CPU time of all threads. A build that
 *     fails ends the process, and so does SIGPROF if one takes more than SECONDS.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include <CL/cl.h>

/*
 * In place of libdrm's, where the program exports it. Panfrost's shim has no fence to export, and
 * Rusticl aborts without one when it uploads a kernel's constants.
 */
int drmSyncobjExportSyncFile(int device, uint32_t handle, int *file);
int drmSyncobjExportSyncFile(int device, uint32_t handle, int *file)
{
    (void)device, (void)handle;
    *file = open("/dev/null", O_RDONLY);
    return 0;
}

static void require(cl_int code, const char *action)
{
    if (code != CL_SUCCESS) {
        fprintf(stderr, "error %d in %s\n", code, action);
        exit(EXIT_FAILURE);
    }
}

static char *read_file(const char *path)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&text, &size, '\0', file) < 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    fclose(file);
    return text;
}

static void print_log(cl_program program, cl_device_id device)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log &&
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL) == CL_SUCCESS)
        fputs(log, stderr);
    free(log);
}

/* The private memory of the program's one kernel. */
static cl_ulong build(cl_context context, cl_device_id device, const char *text,
                      const char *options)
{
    cl_int code;
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, &code);
    require(code, "clCreateProgramWithSource");
    code = clBuildProgram(program, 1, &device, options, NULL, NULL);
    if (code != CL_SUCCESS)
        print_log(program, device);
    require(code, "clBuildProgram");

    cl_kernel kernel;
    cl_ulong bytes;
    require(clCreateKernelsInProgram(program, 1, &kernel, NULL), "clCreateKernelsInProgram");
    require(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof bytes,
                                     &bytes, NULL),
            "clGetKernelWorkGroupInfo");
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    return bytes;
}

static void build_all(cl_device_id device, long seconds, const char *options)
{
    cl_int code;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    require(code, "clCreateContext");
    for (char path[4096]; fgets(path, sizeof path, stdin);) {
        path[strcspn(path, "\n")] = '\0';
        char *text = read_file(path);
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
        clock_t start = clock();
        unsigned long long bytes = build(context, device, text, options);
        printf("\ndone: %llu private bytes, %.2f s\n", bytes,
               (double)(clock() - start) / CLOCKS_PER_SEC);
        fflush(stdout);
        free(text);
    }
    clReleaseContext(context);
}

static void describe(cl_platform_id platform, cl_device_id device)
{
    enum { LAST_QUERY = 0x42FF }; /* With those of extensions. */
    /* Rusticl refuses to write a number to an address that is not aligned. */
    static _Alignas(cl_ulong) unsigned char answer[1 << 16];
    for (cl_uint name = CL_PLATFORM_PROFILE; name <= LAST_QUERY; name++) {
        size_t size;
        cl_int code = name < CL_DEVICE_TYPE
                          ? clGetPlatformInfo(platform, name, sizeof answer, answer, &size)
                          : clGetDeviceInfo(device, name, sizeof answer, answer, &size);
        /* A handle means nothing to another process. */
        if (code != CL_SUCCESS || name == CL_DEVICE_PLATFORM)
            continue;
        printf("answer %u ", name);
        for (size_t i = 0; i < size; i++)
            printf("%02x", answer[i]);
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    cl_platform_id platform;
    cl_device_id device;
    require(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");

    if (argc == 2 && strcmp(argv[1], "describe") == 0)
        describe(platform, device);
    else if (argc == 4 && strcmp(argv[1], "build") == 0)
        build_all(device, strtol(argv[2], NULL, 10), argv[3]);
    else
        require(CL_INVALID_VALUE, "the arguments");
    return EXIT_SUCCESS;
}
