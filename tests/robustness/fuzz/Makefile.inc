# libFuzzer targets. Only scripts/fuzz builds them, in a tree that it configures with clang.
FUZZ_C_FLAGS = $(AM_CFLAGS) -O1 -fsanitize=fuzzer-no-link -Wno-missing-field-initializers
# isolation.c has what takes the place of these.
FUZZ_RENAMES = -Dclock_gettime=fuzz_clock_gettime
FUZZ_WRAPS = engine_thread_start engine_thread_stop storage_lock link_copy_in link_copy_out \
	window_read window_write mapping_check mapping_check_queue heap_take_buffer
FUZZ_LINK_FLAGS = -fsanitize=fuzzer $(FUZZ_WRAPS:%=-Wl,--wrap=%)

EXTRA_LIBRARIES = tests/robustness/fuzz/libdevice.a
tests_robustness_fuzz_libdevice_a_SOURCES = \
	$(softhca_softhca_la_SOURCES) \
	tests/robustness/fuzz/fuzz.h \
	tests/robustness/fuzz/isolation.c \
	tests/robustness/fuzz/isolation.h \
	tests/robustness/fuzz/node.h \
	tests/robustness/fuzz/rig.c \
	tests/robustness/fuzz/rig.h \
	tests/robustness/fuzz/rig_seeds.c \
	tests/robustness/fuzz/rig_steps.c \
	tests/robustness/fuzz/steps.c \
	tests/robustness/fuzz/steps.h \
	util/reason.c
tests_robustness_fuzz_libdevice_a_CFLAGS = $(FUZZ_C_FLAGS) $(FUZZ_RENAMES)

EXTRA_PROGRAMS = tests/robustness/fuzz/fault
tests_robustness_fuzz_fault_SOURCES = tests/robustness/fuzz/fault.c $(layers_fault_libspec_la_SOURCES)
tests_robustness_fuzz_fault_CFLAGS = $(FUZZ_C_FLAGS)
tests_robustness_fuzz_fault_LDFLAGS = -fsanitize=fuzzer

EXTRA_PROGRAMS += tests/robustness/fuzz/channel
tests_robustness_fuzz_channel_CFLAGS = $(FUZZ_C_FLAGS) $(FUZZ_RENAMES)
tests_robustness_fuzz_channel_LDFLAGS = $(FUZZ_LINK_FLAGS)
tests_robustness_fuzz_channel_LDADD = tests/robustness/fuzz/libdevice.a

EXTRA_PROGRAMS += tests/robustness/fuzz/cm
tests_robustness_fuzz_cm_CFLAGS = $(FUZZ_C_FLAGS) $(FUZZ_RENAMES)
tests_robustness_fuzz_cm_LDFLAGS = $(FUZZ_LINK_FLAGS)
tests_robustness_fuzz_cm_LDADD = tests/robustness/fuzz/libdevice.a

EXTRA_PROGRAMS += tests/robustness/fuzz/uverbs
tests_robustness_fuzz_uverbs_CFLAGS = $(FUZZ_C_FLAGS) $(FUZZ_RENAMES)
tests_robustness_fuzz_uverbs_LDFLAGS = $(FUZZ_LINK_FLAGS)
tests_robustness_fuzz_uverbs_LDADD = tests/robustness/fuzz/libdevice.a

EXTRA_PROGRAMS += tests/robustness/fuzz/wqe
tests_robustness_fuzz_wqe_CFLAGS = $(FUZZ_C_FLAGS) $(FUZZ_RENAMES)
tests_robustness_fuzz_wqe_LDFLAGS = $(FUZZ_LINK_FLAGS)
tests_robustness_fuzz_wqe_LDADD = tests/robustness/fuzz/libdevice.a
