check_PROGRAMS += tests/clients/listening

check_PROGRAMS += tests/clients/calls
tests_clients_calls_CFLAGS = $(TEST_C_FLAGS)
tests_clients_calls_LDFLAGS = $(TEST_LINK_FLAGS)
tests_clients_calls_LDADD = libibverbs/libibverbs.la $(CMOCKA_LIBS)

CLIENT_TEST_LIBS = tests/cm/libfixture.la librdmacm/librdmacm.la libibverbs/libibverbs.la \
	$(CMOCKA_LIBS)

check_PROGRAMS += tests/clients/ports
tests_clients_ports_CFLAGS = $(TEST_C_FLAGS)
tests_clients_ports_LDFLAGS = $(TEST_LINK_FLAGS)
tests_clients_ports_LDADD = $(CLIENT_TEST_LIBS)

check_PROGRAMS += tests/clients/traffic
tests_clients_traffic_CFLAGS = $(TEST_C_FLAGS)
tests_clients_traffic_LDFLAGS = $(TEST_LINK_FLAGS)
tests_clients_traffic_LDADD = $(CLIENT_TEST_LIBS)

EXTRA_DIST += \
	tests/clients/cases \
	tests/clients/links \
	tests/clients/matrix.sh \
	tests/clients/mpi_check.c \
	tests/clients/play \
	tests/clients/pyverbs \
	tests/clients/redirect \
	tests/clients/run
