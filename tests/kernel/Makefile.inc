EXTRA_DIST += \
	tests/kernel/common.sh \
	tests/kernel/devinfo \
	tests/kernel/fetch-linux \
	tests/kernel/init \
	tests/kernel/kernel-cases \
	tests/kernel/pyverbs \
	tests/kernel/traffic \
	tests/kernel/vm
