check_PROGRAMS += tests/fault/cm tests/fault/meaning tests/fault/scenarios tests/fault/spec

tests_fault_cm_SOURCES = tests/fault/alone.h tests/fault/cm.c
tests_fault_cm_CFLAGS = $(TEST_C_FLAGS)
tests_fault_cm_LDFLAGS = $(TEST_LINK_FLAGS)
tests_fault_cm_LDADD = $(CM_TEST_LIBS)

tests_fault_meaning_SOURCES = layers/fault/rules.c tests/fault/meaning.c
tests_fault_meaning_CFLAGS = $(TEST_C_FLAGS)
tests_fault_meaning_LDFLAGS = $(TEST_LINK_FLAGS)
tests_fault_meaning_LDADD = layers/fault/libspec.la libibverbs/libibverbs.la

tests_fault_scenarios_SOURCES = \
	tests/fault/calls.c \
	tests/fault/devices.c \
	tests/fault/extended.c \
	tests/fault/ports.c \
	tests/fault/scenario.h \
	tests/fault/scenarios.c \
	tests/fault/traffic.c
tests_fault_scenarios_CFLAGS = $(TEST_C_FLAGS)
tests_fault_scenarios_LDFLAGS = $(TEST_LINK_FLAGS)
tests_fault_scenarios_LDADD = $(FIXTURE_LIBS)

tests_fault_spec_CFLAGS = $(TEST_C_FLAGS)
tests_fault_spec_LDFLAGS = $(TEST_LINK_FLAGS)
tests_fault_spec_LDADD = layers/fault/libspec.la libibverbs/libibverbs.la $(CMOCKA_LIBS)

EXTRA_DIST += \
	tests/fault/cases \
	tests/fault/kernel-cases \
	tests/fault/programs \
	tests/fault/run \
	tests/fault/stored \
	tests/fault/version-1.faults \
	tests/fault/version-1.meaning
