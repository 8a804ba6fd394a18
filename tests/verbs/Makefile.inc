# Behaviour through the public API alone. Other folders may link the fixture too.
check_LTLIBRARIES += tests/verbs/libfixture.la
tests_verbs_libfixture_la_SOURCES = \
	tests/verbs/fixture/completions.c \
	tests/verbs/fixture/differences.c \
	tests/verbs/fixture/end.c \
	tests/verbs/fixture/events.c \
	tests/verbs/fixture/fixture.h \
	tests/verbs/fixture/host.c \
	tests/verbs/fixture/memory.c \
	tests/verbs/fixture/objects.c \
	tests/verbs/fixture/pair.h \
	tests/verbs/fixture/reasons.c \
	tests/verbs/fixture/suite.c \
	tests/verbs/fixture/work.c \
	tests/verbs/fixture/xrc.c
tests_verbs_libfixture_la_CFLAGS = $(TEST_C_FLAGS)
FIXTURE_LIBS = tests/verbs/libfixture.la libibverbs/libibverbs.la $(CMOCKA_LIBS)

EXTRA_DIST += tests/verbs/cases tests/verbs/kernel-cases tests/verbs/run

check_PROGRAMS += tests/verbs/atomics
tests_verbs_atomics_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_atomics_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_atomics_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/channels
tests_verbs_channels_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_channels_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_channels_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/cqs
tests_verbs_cqs_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_cqs_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_cqs_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/datagrams
tests_verbs_datagrams_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_datagrams_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_datagrams_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/devices
tests_verbs_devices_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_devices_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_devices_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/events
tests_verbs_events_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_events_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_events_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/extended
tests_verbs_extended_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_extended_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_extended_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/flushes
tests_verbs_flushes_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_flushes_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_flushes_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/limits
tests_verbs_limits_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_limits_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_limits_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/lists
tests_verbs_lists_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_lists_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_lists_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/optional
tests_verbs_optional_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_optional_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_optional_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/ordering
tests_verbs_ordering_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_ordering_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_ordering_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/protection
tests_verbs_protection_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_protection_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_protection_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/queues
tests_verbs_queues_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_queues_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_queues_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/readiness
tests_verbs_readiness_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_readiness_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_readiness_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/regions
tests_verbs_regions_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_regions_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_regions_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/retries
tests_verbs_retries_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_retries_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_retries_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/sizes
tests_verbs_sizes_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_sizes_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_sizes_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/srq
tests_verbs_srq_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_srq_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_srq_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/states
tests_verbs_states_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_states_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_states_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/threads
tests_verbs_threads_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_threads_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_threads_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/transfers
tests_verbs_transfers_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_transfers_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_transfers_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/verbs/windows
tests_verbs_windows_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_windows_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_windows_LDADD = $(FIXTURE_LIBS)
