noinst_PROGRAMS += bench/idle
bench_idle_LDFLAGS = $(TEST_LINK_FLAGS)
bench_idle_LDADD = libibverbs/libibverbs.la

EXTRA_DIST += bench/probes.py bench/rows.py bench/run
