# Loaded into every program that `verbena run` starts, so it needs only libc: no sanitizer either.
pkglib_LTLIBRARIES += softhca/redirect/redirect.la
softhca_redirect_redirect_la_SOURCES = \
	softhca/driver/settings.c \
	softhca/driver/sysfs.c \
	softhca/fabric/counter_files.c \
	softhca/fabric/directory.c \
	softhca/fabric/folder.c \
	softhca/fabric/keeper.c \
	softhca/fabric/proc.c \
	softhca/fabric/port.c \
	softhca/fabric/storage.c \
	softhca/redirect/calls.c \
	softhca/redirect/paths.c \
	softhca/redirect/paths.h
softhca_redirect_redirect_la_CFLAGS = -std=gnu11 -Os -pthread $(WARN_CFLAGS) -fvisibility=hidden \
	-ffunction-sections
softhca_redirect_redirect_la_LDFLAGS = -module -avoid-version -Wl,--gc-sections -Wl,-z,defs
