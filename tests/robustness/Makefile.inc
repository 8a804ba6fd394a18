# The software device among dying peers, signals, threads and nonsense.
include tests/robustness/fuzz/Makefile.inc

EXTRA_DIST += tests/robustness/cases tests/robustness/memcheck tests/robustness/setting.h

check_PROGRAMS += tests/robustness/chaos/chaos
tests_robustness_chaos_chaos_SOURCES = \
	tests/robustness/chaos/chaos.h \
	tests/robustness/chaos/supervisor.c \
	tests/robustness/chaos/traffic.c \
	tests/robustness/chaos/worker.c \
	tests/robustness/chaos/worker.h
tests_robustness_chaos_chaos_CFLAGS = $(TEST_C_FLAGS)
tests_robustness_chaos_chaos_LDFLAGS = $(TEST_LINK_FLAGS)
tests_robustness_chaos_chaos_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/robustness/defined
tests_robustness_defined_CFLAGS = $(TEST_C_FLAGS)
tests_robustness_defined_LDFLAGS = $(TEST_LINK_FLAGS)
tests_robustness_defined_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/robustness/signals
tests_robustness_signals_CFLAGS = $(TEST_C_FLAGS)
tests_robustness_signals_LDFLAGS = $(TEST_LINK_FLAGS)
tests_robustness_signals_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/robustness/streams
tests_robustness_streams_CFLAGS = $(TEST_C_FLAGS)
tests_robustness_streams_LDFLAGS = $(TEST_LINK_FLAGS)
tests_robustness_streams_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/robustness/threads
tests_robustness_threads_CFLAGS = $(TEST_C_FLAGS)
tests_robustness_threads_LDFLAGS = $(TEST_LINK_FLAGS)
tests_robustness_threads_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/robustness/walk
tests_robustness_walk_CFLAGS = $(TEST_C_FLAGS)
tests_robustness_walk_LDFLAGS = $(TEST_LINK_FLAGS)
tests_robustness_walk_LDADD = $(FIXTURE_LIBS)

# For a tree with --with-sanitizers=thread. It builds only the libraries that the test needs. The
# second run is under all the layers, with fault rules that count but never fail a request.
THREADS_PLUGINS = softhca/softhca.la layers/check/check.la layers/fault/fault.la layers/trace/trace.la
THREADS_FAULTS = delay any by 1us every 50; delay completion by 1us 2%; error any at 100000000; \
	port down at post_send at 100000000
.PHONY: check-threads
check-threads: tests/robustness/threads providers/mlx4/libmlx4.la $(THREADS_PLUGINS)
	$(AM_V_at)rm -rf threads.stage && $(MKDIR_P) threads.stage/verbena
	$(AM_V_at)cp libibverbs/.libs/libibverbs.so.1 providers/mlx4/.libs/libmlx4.so.1 threads.stage
	$(AM_V_at)cp softhca/.libs/softhca.so layers/*/.libs/*.so threads.stage/verbena
	$(AM_V_at)export LD_LIBRARY_PATH='$(abs_builddir)/threads.stage' VERBENA_FABRIC=threads-$$$$; \
		timeout 300 tests/robustness/threads && \
		VERBENA_DIALECT=mainline VERBENA_CHECK=1 VERBENA_TRACE=threads.stage/trace.json \
		VERBENA_FAULT='$(THREADS_FAULTS)' timeout 300 tests/robustness/threads; \
		status=$$?; rm -rf threads.stage; exit $$status
