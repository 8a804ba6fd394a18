noinst_PROGRAMS += bench/measure/measure
bench_measure_measure_SOURCES = \
	bench/measure/calls.c \
	bench/measure/costs.c \
	bench/measure/end.c \
	bench/measure/floors.c \
	bench/measure/main.c \
	bench/measure/measure.h \
	bench/measure/pingpong.c
bench_measure_measure_LDFLAGS = $(TEST_LINK_FLAGS)
bench_measure_measure_LDADD = libibverbs/libibverbs.la

EXTRA_DIST += bench/charts.py bench/jobs.py bench/probes.py bench/rows.py bench/run
