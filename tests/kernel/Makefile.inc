EXTRA_DIST += \
	tests/kernel/common.sh \
	tests/kernel/devinfo \
	tests/kernel/fetch-linux \
	tests/kernel/init \
	tests/kernel/kernel-cases \
	tests/kernel/perftest \
	tests/kernel/pyverbs \
	tests/kernel/vm
