EXTRA_DIST += tests/provider/cases tests/provider/differential tests/provider/distro-on-mock

# It exports the mock driver, which then stands between the provider and libibverbs.
check_PROGRAMS += tests/provider/on-mock
tests_provider_on_mock_SOURCES = \
	tests/provider/mock/address.c \
	tests/provider/mock/batch.c \
	tests/provider/mock/cleaning.c \
	tests/provider/mock/completion.c \
	tests/provider/mock/context.c \
	tests/provider/mock/dialect.c \
	tests/provider/mock/direct.c \
	tests/provider/mock/doorbell.c \
	tests/provider/mock/driver.c \
	tests/provider/mock/driver.h \
	tests/provider/mock/extended.c \
	tests/provider/mock/fixture.c \
	tests/provider/mock/fixture.h \
	tests/provider/mock/main.c \
	tests/provider/mock/object_commands.c \
	tests/provider/mock/queue_commands.c \
	tests/provider/mock/raw.c \
	tests/provider/mock/receive.c \
	tests/provider/mock/resize.c \
	tests/provider/mock/scarcity.c \
	tests/provider/mock/send.c \
	tests/provider/mock/sizing.c \
	tests/provider/mock/supply.c \
	tests/provider/mock/supply.h \
	tests/provider/mock/threads.c \
	tests/provider/mock/window.c \
	tests/provider/mock/xrc.c
tests_provider_on_mock_CFLAGS = $(TEST_C_FLAGS)
tests_provider_on_mock_LDFLAGS = $(TEST_LINK_FLAGS) -export-dynamic
tests_provider_on_mock_LDADD = libibverbs/libibverbs.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/provider/transcribe
tests_provider_transcribe_SOURCES = \
	tests/provider/transcript/commands.c \
	tests/provider/transcript/completions.c \
	tests/provider/transcript/main.c \
	tests/provider/transcript/objects.c \
	tests/provider/transcript/record.c \
	tests/provider/transcript/requests.c \
	tests/provider/transcript/transcript.h
tests_provider_transcribe_LDFLAGS = $(TEST_LINK_FLAGS) -export-dynamic
tests_provider_transcribe_LDADD = libibverbs/libibverbs.la
