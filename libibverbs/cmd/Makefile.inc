# Command marshalling, as a convenience library so that its tests can link it to their own backend.
noinst_LTLIBRARIES += libibverbs/cmd/libcmd.la
libibverbs_cmd_libcmd_la_SOURCES = \
	libibverbs/cmd/core.h

noinst_HEADERS += \
	libibverbs/driver.h \
	libibverbs/driver/commands.h \
	libibverbs/driver/device.h \
	libibverbs/driver/ioctl.h \
	libibverbs/driver/objects.h \
	libibverbs/driver/ops.h \
	libibverbs/driver/requests.h \
	libibverbs/driver/services.h
