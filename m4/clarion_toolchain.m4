# CLARION_COMPILER
# ----------------
# Require C11 with atomics. Set CLARION_CFLAGS, with -Werror under --enable-werror.
AC_DEFUN([CLARION_COMPILER], [
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])

  AC_MSG_CHECKING([whether $CC has C11 with atomics])
  clarion_saved_CFLAGS=$CFLAGS
  CFLAGS="-std=c11 $CFLAGS"
  AC_LINK_IFELSE(
    [AC_LANG_PROGRAM([[#include <stdatomic.h>
                       _Thread_local int local;
                       atomic_int shared;]],
                     [[return atomic_fetch_add(&shared, local);]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([a C11 compiler is needed: install build-essential (Debian, Ubuntu) or gcc])])
  CFLAGS=$clarion_saved_CFLAGS

  CLARION_CFLAGS="-std=c11 -fvisibility=hidden -Wall -Wextra -Wshadow -Wvla -Wformat=2"
  CLARION_CFLAGS="$CLARION_CFLAGS -Wstrict-prototypes -Wmissing-prototypes"
  AS_IF([test "x$enable_werror" = xyes], [CLARION_CFLAGS="$CLARION_CFLAGS -Werror"])
  AC_SUBST([CLARION_CFLAGS])
])

# CLARION_SYSTEM_LIBRARY(FUNCTION, LIBRARY, VARIABLE)
# ---------------------------------------------------
# Set VARIABLE to what it takes to link FUNCTION, which may be nothing.
AC_DEFUN([CLARION_SYSTEM_LIBRARY], [
  clarion_saved_LIBS=$LIBS
  LIBS=
  AC_SEARCH_LIBS([$1], [$2], [],
    [AC_MSG_ERROR([$1 is missing: install libc6-dev (Debian, Ubuntu) or glibc-devel (Fedora)])])
  AC_SUBST([$3], [$LIBS])
  LIBS=$clarion_saved_LIBS
])

# CLARION_FIND_LIBRARY(PREFIX, MODULE, DEFAULT-LIBS, PROLOGUE, BODY, IF-FOUND, IF-NOT-FOUND)
# ------------------------------------------------------------------------------------------
# Set PREFIX_CFLAGS and PREFIX_LIBS from the user, else from pkg-config's MODULE, else to
# DEFAULT-LIBS. The library counts as found if the program links with them.
AC_DEFUN([CLARION_FIND_LIBRARY], [
  AC_REQUIRE([CLARION_PKG_CONFIG])
  AC_ARG_VAR([$1_CFLAGS], [compiler flags for $2])
  AC_ARG_VAR([$1_LIBS], [linker flags for $2])

  AS_IF([test -n "$PKG_CONFIG" && $PKG_CONFIG --exists $2],
        [: "${$1_CFLAGS:=`$PKG_CONFIG --cflags $2`}"
         : "${$1_LIBS:=`$PKG_CONFIG --libs $2`}"],
        [: "${$1_LIBS:=$3}"])

  AC_MSG_CHECKING([for $2])
  clarion_saved_CPPFLAGS=$CPPFLAGS
  clarion_saved_LIBS=$LIBS
  CPPFLAGS="$CPPFLAGS $OPENCL_CFLAGS $$1_CFLAGS"
  LIBS="$$1_LIBS $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([$4], [$5])], [clarion_found=yes], [clarion_found=no])
  CPPFLAGS=$clarion_saved_CPPFLAGS
  LIBS=$clarion_saved_LIBS
  AC_MSG_RESULT([$clarion_found])

  AS_IF([test "$clarion_found" = yes], [$6], [$1_CFLAGS= $1_LIBS=
                                              $7])
])

AC_DEFUN([CLARION_PKG_CONFIG], [
  m4_pattern_allow([^PKG_CONFIG$])
  AC_ARG_VAR([PKG_CONFIG], [the pkg-config program])
  AC_PATH_TOOL([PKG_CONFIG], [pkg-config])
])
