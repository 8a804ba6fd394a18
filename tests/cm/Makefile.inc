check_LTLIBRARIES += tests/cm/libfixture.la
tests_cm_libfixture_la_SOURCES = tests/cm/fixture.c tests/cm/fixture.h
tests_cm_libfixture_la_CFLAGS = $(TEST_C_FLAGS)
CM_TEST_LIBS = tests/cm/libfixture.la librdmacm/librdmacm.la libibverbs/libibverbs.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/cm/commands tests/cm/limits tests/cm/shortages tests/cm/suite tests/cm/xrc
tests_cm_suite_SOURCES = \
	tests/cm/addresses.c \
	tests/cm/connections.c \
	tests/cm/datagrams.c \
	tests/cm/endpoints.c \
	tests/cm/events.c \
	tests/cm/listeners.c \
	tests/cm/lookups.c \
	tests/cm/processes.c \
	tests/cm/queues.c \
	tests/cm/removal.c \
	tests/cm/scale.c \
	tests/cm/suite.c
tests_cm_suite_CFLAGS = $(TEST_C_FLAGS)
tests_cm_suite_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cm_suite_LDADD = $(CM_TEST_LIBS)

tests_cm_commands_CFLAGS = $(TEST_C_FLAGS)
tests_cm_commands_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cm_commands_LDADD = $(CM_TEST_LIBS)

tests_cm_limits_CFLAGS = $(TEST_C_FLAGS)
tests_cm_limits_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cm_limits_LDADD = $(CM_TEST_LIBS)

tests_cm_shortages_SOURCES = tests/cm/shortages.c tests/driver/scarcity.c tests/driver/scarcity.h
tests_cm_shortages_CFLAGS = $(TEST_C_FLAGS)
tests_cm_shortages_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cm_shortages_LDADD = $(CM_TEST_LIBS)

tests_cm_xrc_CFLAGS = $(TEST_C_FLAGS)
tests_cm_xrc_LDFLAGS = $(TEST_LINK_FLAGS)
tests_cm_xrc_LDADD = $(CM_TEST_LIBS)

EXTRA_DIST += tests/cm/cases tests/cm/kernel-cases tests/cm/mixed tests/cm/place.sh tests/cm/run
