# CLARION_CHECK
# -------------
# Look for the Check test framework, which only `make check` needs. Set CHECK_CFLAGS, CHECK_LIBS,
# have_check, and the conditional HAVE_CHECK.
AC_DEFUN([CLARION_CHECK], [
  CLARION_FIND_LIBRARY([CHECK], [check], [-lcheck],
    [[#include <check.h>]], [[return suite_create("") == 0;]],
    [have_check=yes],
    [have_check=no
     AC_MSG_WARN([Check is missing, so `make check' will fail: install check and pkg-config
(Debian, Ubuntu, Arch) or check-devel (Fedora)])])
  AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
])
