# The checking layer, and what all the layers share.
EXTRA_DIST += tests/check/cases tests/check/kernel-cases tests/check/on-kernel tests/check/programs

check_LTLIBRARIES += tests/check/liblines.la
tests_check_liblines_la_SOURCES = tests/check/lines.c tests/check/lines.h
tests_check_liblines_la_CFLAGS = $(TEST_C_FLAGS)
CHECK_TEST_LIBS = tests/check/liblines.la $(FIXTURE_LIBS)

check_PROGRAMS += tests/check/calls
tests_check_calls_CFLAGS = $(TEST_C_FLAGS)
tests_check_calls_LDFLAGS = $(TEST_LINK_FLAGS)
tests_check_calls_LDADD = $(CHECK_TEST_LIBS)

check_PROGRAMS += tests/check/completions
tests_check_completions_CFLAGS = $(TEST_C_FLAGS)
tests_check_completions_LDFLAGS = $(TEST_LINK_FLAGS)
tests_check_completions_LDADD = $(CHECK_TEST_LIBS)

check_PROGRAMS += tests/check/events
tests_check_events_CFLAGS = $(TEST_C_FLAGS)
tests_check_events_LDFLAGS = $(TEST_LINK_FLAGS)
tests_check_events_LDADD = $(CHECK_TEST_LIBS) librdmacm/librdmacm.la

check_PROGRAMS += tests/check/forks
tests_check_forks_CFLAGS = $(TEST_C_FLAGS)
tests_check_forks_LDFLAGS = $(TEST_LINK_FLAGS)
tests_check_forks_LDADD = $(FIXTURE_LIBS) librdmacm/librdmacm.la

check_PROGRAMS += tests/check/mechanism
tests_check_mechanism_SOURCES = tests/check/mechanism.c libibverbs/layer/map.c
tests_check_mechanism_CFLAGS = $(TEST_C_FLAGS)
tests_check_mechanism_LDFLAGS = $(TEST_LINK_FLAGS)
tests_check_mechanism_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/check/misuse
tests_check_misuse_CFLAGS = $(TEST_C_FLAGS)
tests_check_misuse_LDFLAGS = $(TEST_LINK_FLAGS)
tests_check_misuse_LDADD = $(CHECK_TEST_LIBS) librdmacm/librdmacm.la

check_PROGRAMS += tests/check/unseen
tests_check_unseen_CFLAGS = $(TEST_C_FLAGS)
tests_check_unseen_LDFLAGS = $(TEST_LINK_FLAGS)
tests_check_unseen_LDADD = $(CHECK_TEST_LIBS)

check_PROGRAMS += tests/check/refusals
tests_check_refusals_CFLAGS = $(TEST_C_FLAGS)
tests_check_refusals_LDFLAGS = $(TEST_LINK_FLAGS)
tests_check_refusals_LDADD = $(CHECK_TEST_LIBS) librdmacm/librdmacm.la

check_PROGRAMS += tests/check/libraries
tests_check_libraries_CFLAGS = $(TEST_C_FLAGS)
tests_check_libraries_LDFLAGS = $(TEST_LINK_FLAGS)
tests_check_libraries_LDADD = $(CHECK_TEST_LIBS) librdmacm/librdmacm.la

check_PROGRAMS += tests/check/remedies
tests_check_remedies_SOURCES = tests/check/remedies.c layers/check/remedy.c
tests_check_remedies_CFLAGS = $(TEST_C_FLAGS)
tests_check_remedies_LDFLAGS = $(TEST_LINK_FLAGS)
tests_check_remedies_LDADD = $(CHECK_TEST_LIBS)
