check_PROGRAMS += tests/trace/actor
tests_trace_actor_LDFLAGS = $(TEST_LINK_FLAGS)
tests_trace_actor_LDADD = libibverbs/libibverbs.la

EXTRA_DIST += \
	tests/trace/cases \
	tests/trace/events \
	tests/trace/files \
	tests/trace/kernel-cases \
	tests/trace/tracing.py \
	tests/trace/version-1.json
