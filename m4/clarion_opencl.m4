# CLARION_OPENCL
# --------------
# Require the OpenCL headers and the ICD loader. Set OPENCL_CFLAGS and OPENCL_LIBS.
AC_DEFUN([CLARION_OPENCL], [
  AC_DEFINE([CL_TARGET_OPENCL_VERSION], [120], [The OpenCL API that the plugin keeps to.])
  CLARION_FIND_LIBRARY([OPENCL], [OpenCL], [-lOpenCL],
    [[#include <CL/cl.h>]], [[return clGetPlatformIDs(0, 0, 0);]],
    [],
    [AC_MSG_ERROR([the OpenCL headers or ICD loader are missing: install ocl-icd-opencl-dev
(Debian, Ubuntu), ocl-icd-devel (Fedora), or ocl-icd and opencl-headers (Arch)])])
])
