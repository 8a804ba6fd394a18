# The parser stands alone, so that the verbena command can refuse a mistake at once.
noinst_LTLIBRARIES += layers/fault/libspec.la
layers_fault_libspec_la_SOURCES = \
	layers/fault/names.c \
	layers/fault/names.h \
	layers/fault/rule.c \
	layers/fault/rule.h \
	layers/fault/scan.c \
	layers/fault/scan.h \
	layers/fault/spec.c \
	layers/fault/spec.h
layers_fault_libspec_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
