# One non-recursive build. Each part lists its own files in a fragment, included below.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(top_srcdir)/include -I$(top_srcdir)/src
AM_CFLAGS = $(CLARION_CFLAGS)

plugindir = $(libdir)/clarion
clarionincludedir = $(includedir)/clarion
backendincludedir = $(includedir)/clarion/backend

PLUGIN_LDFLAGS = -module -avoid-version -no-undefined -export-symbols-regex '^clarion_backend_entry$$'

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
plugin_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST =

include include/local.am
include src/core/local.am
include src/libclarion.am
include src/opencl/local.am
include src/reference/local.am
include src/verify/local.am
include src/cli/local.am
include src/onnxruntime/local.am
include examples/local.am
include tests/local.am
include tests/abi/local.am
include bench/local.am
include packaging/install.am
include packaging/dist.am

# libclarion looks for plugins in clarion/ beside itself. This link makes that hold before it is
# installed too.
all-local:
	$(AM_V_at)$(MKDIR_P) .libs && { test -h .libs/clarion || $(LN_S) ../plugins/.libs .libs/clarion; }
