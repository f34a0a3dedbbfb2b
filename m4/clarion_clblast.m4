# CLARION_CLBLAST
# ---------------
# Require CLBlast's C API, unless --without-clblast. Set CLBLAST_CFLAGS, CLBLAST_LIBS,
# have_clblast, and HAVE_CLBLAST as a macro and as a conditional.
AC_DEFUN([CLARION_CLBLAST], [
  AC_REQUIRE([CLARION_OPENCL])
  AC_ARG_WITH([clblast], [AS_HELP_STRING([--without-clblast], [build without CLBlast])])
  have_clblast=no
  AS_IF([test "x$with_clblast" != xno], [
    CLARION_FIND_LIBRARY([CLBLAST], [clblast], [-lclblast],
      [[#include <clblast_c.h>]], [[return CLBlastClearCache();]],
      [have_clblast=yes
       AC_DEFINE([HAVE_CLBLAST], [1], [Define if CLBlast is linked.])],
      [AC_MSG_ERROR([CLBlast is missing: install libclblast-dev (Debian, Ubuntu), clblast-devel
(Fedora) or clblast (Arch), or configure --without-clblast])])
  ])
  AM_CONDITIONAL([HAVE_CLBLAST], [test "$have_clblast" = yes])
])
