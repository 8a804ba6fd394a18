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
	tests/verbs/fixture/reasons.c \
	tests/verbs/fixture/suite.c \
	tests/verbs/fixture/work.c
tests_verbs_libfixture_la_CFLAGS = $(TEST_C_FLAGS)
FIXTURE_LIBS = tests/verbs/libfixture.la libibverbs/libibverbs.la $(CMOCKA_LIBS)


check_PROGRAMS += tests/verbs/transfers
tests_verbs_transfers_CFLAGS = $(TEST_C_FLAGS)
tests_verbs_transfers_LDFLAGS = $(TEST_LINK_FLAGS)
tests_verbs_transfers_LDADD = $(FIXTURE_LIBS)
