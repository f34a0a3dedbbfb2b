# CLARION_ONNXRUNTIME
# -------------------
# With --with-onnxruntime[=PREFIX], require ONNX Runtime's headers. Set ONNXRUNTIME_CFLAGS,
# have_onnxruntime, and the conditional HAVE_ONNXRUNTIME.
AC_DEFUN([CLARION_ONNXRUNTIME], [
  AC_ARG_WITH([onnxruntime],
    [AS_HELP_STRING([--with-onnxruntime@<:@=PREFIX@:>@],
      [build the ONNX Runtime provider, with the headers of 1.24 or later under PREFIX/include])],
    [], [with_onnxruntime=no])
  have_onnxruntime=no
  AS_IF([test "x$with_onnxruntime" != xno], [
    AS_IF([test "x$with_onnxruntime" = xyes], [with_onnxruntime=/usr])
    AC_MSG_CHECKING([for ONNX Runtime's headers])
    # The release archives, distributions and conda-forge each have their own folder.
    for clarion_folder in include include/onnxruntime include/onnxruntime/core/session; do
      clarion_folder=$with_onnxruntime/$clarion_folder
      AC_COMPILE_IFELSE(
        [AC_LANG_PROGRAM([[#include "$clarion_folder/onnxruntime_c_api.h"]],
                         [[_Static_assert(ORT_API_VERSION >= 24, "too old");]])],
        [have_onnxruntime=yes; break])
    done
    AC_MSG_RESULT([$have_onnxruntime])
    AS_IF([test "$have_onnxruntime" = no],
      [AC_MSG_ERROR([$with_onnxruntime/include has no onnxruntime_c_api.h of ONNX Runtime 1.24 or
later; docs/install.md says where to get it])])
    ONNXRUNTIME_CFLAGS="-isystem '$clarion_folder'"
  ])
  AC_SUBST([ONNXRUNTIME_CFLAGS])
  AM_CONDITIONAL([HAVE_ONNXRUNTIME], [test "$have_onnxruntime" = yes])
])
