check_PROGRAMS += tests/clients/calls
tests_clients_calls_CFLAGS = $(TEST_C_FLAGS)
tests_clients_calls_LDFLAGS = $(TEST_LINK_FLAGS)
tests_clients_calls_LDADD = libibverbs/libibverbs.la $(CMOCKA_LIBS)

# The device has to find its sched_yield().
check_PROGRAMS += tests/clients/timing
tests_clients_timing_CFLAGS = $(TEST_C_FLAGS)
tests_clients_timing_LDFLAGS = $(TEST_LINK_FLAGS) -Wl,--export-dynamic-symbol=sched_yield
tests_clients_timing_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/clients/ports
tests_clients_ports_CFLAGS = $(TEST_C_FLAGS)
tests_clients_ports_LDFLAGS = $(TEST_LINK_FLAGS)
tests_clients_ports_LDADD = $(CM_TEST_LIBS)

check_PROGRAMS += tests/clients/traffic
tests_clients_traffic_CFLAGS = $(TEST_C_FLAGS)
tests_clients_traffic_LDFLAGS = $(TEST_LINK_FLAGS)
tests_clients_traffic_LDADD = $(CM_TEST_LIBS)

# The tests build mpi_check.c with mpicc. This shows the linter its header.
MPI_CHECK_CPPFLAGS = $(shell mpicc --showme:compile 2>/dev/null)

EXTRA_DIST += \
	tests/clients/cases \
	tests/clients/links \
	tests/clients/matrix.sh \
	tests/clients/mpi_check.c \
	tests/clients/play \
	tests/clients/pyverbs \
	tests/clients/redirect \
	tests/clients/run
