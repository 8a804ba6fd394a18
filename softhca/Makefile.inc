# The plug-in is optimised as a whole, so that its data path can stay in small files.
# Merging stores into vectors makes loads wait for them, and so for the cell before them.
pkglib_LTLIBRARIES += softhca/softhca.la
softhca_softhca_la_SOURCES =
softhca_softhca_la_CFLAGS = $(DATA_PATH_C_FLAGS) $(LTO_FLAGS) -fvisibility=hidden \
	-fno-tree-slp-vectorize
softhca_softhca_la_LIBADD = libibverbs/libibverbs.la

# Never unloaded: its thread and its fork handlers live in it.
softhca_softhca_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete

include softhca/cm/Makefile.inc
include softhca/driver/Makefile.inc
include softhca/engine/Makefile.inc
include softhca/fabric/Makefile.inc
include softhca/redirect/Makefile.inc
