check_LTLIBRARIES += tests/rsocket/libfixture.la
tests_rsocket_libfixture_la_SOURCES = tests/rsocket/fixture.c tests/rsocket/fixture.h
tests_rsocket_libfixture_la_CFLAGS = $(TEST_C_FLAGS)

rsocket_test_libraries = tests/rsocket/libfixture.la librdmacm/librdmacm.la \
	libibverbs/libibverbs.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/rsocket/datagram
tests_rsocket_datagram_CFLAGS = $(TEST_C_FLAGS)
tests_rsocket_datagram_LDFLAGS = $(TEST_LINK_FLAGS)
tests_rsocket_datagram_LDADD = $(rsocket_test_libraries)

check_PROGRAMS += tests/rsocket/preload
tests_rsocket_preload_CFLAGS = $(TEST_C_FLAGS)
tests_rsocket_preload_LDFLAGS = $(TEST_LINK_FLAGS)
tests_rsocket_preload_LDADD = $(rsocket_test_libraries)

check_PROGRAMS += tests/rsocket/protocol
tests_rsocket_protocol_SOURCES = tests/rsocket/protocol.c librdmacm/rsocket/wire.c
tests_rsocket_protocol_CFLAGS = $(TEST_C_FLAGS)
tests_rsocket_protocol_LDFLAGS = $(TEST_LINK_FLAGS)
tests_rsocket_protocol_LDADD = $(rsocket_test_libraries)

check_PROGRAMS += tests/rsocket/removal
tests_rsocket_removal_CFLAGS = $(TEST_C_FLAGS)
tests_rsocket_removal_LDFLAGS = $(TEST_LINK_FLAGS)
tests_rsocket_removal_LDADD = $(rsocket_test_libraries)

check_PROGRAMS += tests/rsocket/stream
tests_rsocket_stream_CFLAGS = $(TEST_C_FLAGS)
tests_rsocket_stream_LDFLAGS = $(TEST_LINK_FLAGS)
tests_rsocket_stream_LDADD = $(rsocket_test_libraries)

check_PROGRAMS += tests/rsocket/waiting
tests_rsocket_waiting_CFLAGS = $(TEST_C_FLAGS)
tests_rsocket_waiting_LDFLAGS = $(TEST_LINK_FLAGS)
tests_rsocket_waiting_LDADD = $(rsocket_test_libraries)

EXTRA_DIST += \
	tests/rsocket/cases \
	tests/rsocket/kernel-cases \
	tests/rsocket/on-device \
	tests/rsocket/programs

check_PROGRAMS += tests/rsocket/ending
tests_rsocket_ending_CFLAGS = $(TEST_C_FLAGS)
tests_rsocket_ending_LDFLAGS = $(TEST_LINK_FLAGS)
tests_rsocket_ending_LDADD = $(rsocket_test_libraries)

