# What only the software device has to get right.
EXTRA_DIST += tests/softhca/cases tests/softhca/fabric tests/softhca/support.h

check_PROGRAMS += tests/softhca/memory
tests_softhca_memory_CFLAGS = $(TEST_C_FLAGS)
tests_softhca_memory_LDFLAGS = $(TEST_LINK_FLAGS)
tests_softhca_memory_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/softhca/parsers
tests_softhca_parsers_CFLAGS = $(TEST_C_FLAGS)
tests_softhca_parsers_LDFLAGS = $(TEST_LINK_FLAGS)
tests_softhca_parsers_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/softhca/peers
tests_softhca_peers_CFLAGS = $(TEST_C_FLAGS)
tests_softhca_peers_LDFLAGS = $(TEST_LINK_FLAGS)
tests_softhca_peers_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/softhca/process
tests_softhca_process_CFLAGS = $(TEST_C_FLAGS)
tests_softhca_process_LDFLAGS = $(TEST_LINK_FLAGS)
tests_softhca_process_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/softhca/link
tests_softhca_link_CFLAGS = $(TEST_C_FLAGS)
tests_softhca_link_LDFLAGS = $(TEST_LINK_FLAGS)
tests_softhca_link_LDADD = $(CMOCKA_LIBS)

check_PROGRAMS += tests/softhca/withdrawal
tests_softhca_withdrawal_CFLAGS = $(TEST_C_FLAGS)
tests_softhca_withdrawal_LDFLAGS = $(TEST_LINK_FLAGS) -export-dynamic
tests_softhca_withdrawal_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/softhca/xrc
tests_softhca_xrc_CFLAGS = $(TEST_C_FLAGS)
tests_softhca_xrc_LDFLAGS = $(TEST_LINK_FLAGS)
tests_softhca_xrc_LDADD = $(FIXTURE_LIBS)
