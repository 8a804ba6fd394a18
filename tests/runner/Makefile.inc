check_PROGRAMS += tests/runner/sample
tests_runner_sample_CFLAGS = $(TEST_C_FLAGS)
tests_runner_sample_LDFLAGS = $(TEST_LINK_FLAGS)
tests_runner_sample_LDADD = $(CMOCKA_LIBS)

EXTRA_DIST += tests/runner/cases tests/runner/verdicts
