/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Registration on a device: fork protection at scale, and the calls added after release 44. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "tests/library/support.h"

#define AREA ((size_t)1 << 20)

static int open_pd(void **state)
{
	assert_int_equal(ibv_fork_init(), 0);
	*state = ibv_alloc_pd(open_first_device());
	return *state ? 0 : -1;
}

static int close_pd(void **state)
{
	struct ibv_pd *pd = *state;
	struct ibv_context *context = pd->context;

	return ibv_dealloc_pd(pd) || ibv_close_device(context);
}

static int count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	int lines = 0;

	assert_non_null(maps);
	for (int c = getc(maps); c != EOF; c = getc(maps))
		lines += c == '\n';
	fclose(maps);
	return lines;
}

static struct ibv_mr *register_somewhere(struct ibv_pd *pd, char *area)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, area + random_below(AREA - 20000),
				       1 + random_below(20000), IBV_ACCESS_LOCAL_WRITE);

	if (!mr)
		fail_msg("%s", verbena_why());
	return mr;
}

static void cycle(struct ibv_pd *pd, char *area, int cycles)
{
	struct ibv_mr *held[8];

	for (int done = 0; done < cycles; done += ARRAY_SIZE(held)) {
		for (size_t i = 0; i < ARRAY_SIZE(held); i++)
			held[i] = register_somewhere(pd, area);
		if (!done)
			assert_true(is_kept_from_children(held[0]->addr));
		for (size_t i = 0; i < ARRAY_SIZE(held); i++)
			assert_int_equal(ibv_dereg_mr(held[i]), 0);
	}
}

static void a_hundred_thousand_registrations_leave_mappings_and_heap_flat(void **state)
{
	char *area = mmap(NULL, AREA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int mappings;
	size_t heap;

	memset(area, 1, AREA);
	count_mappings(); /* a sanitizer maps memory at each first use of a size */
	cycle(*state, area, 1000);
	mappings = count_mappings();
	heap = mallinfo2().uordblks;
	cycle(*state, area, 100000);
	assert_int_equal(count_mappings(), mappings);
	assert_in_range(mallinfo2().uordblks, 0, heap + 16384);
	munmap(area, AREA);
}

static void part_of_a_library_buffer_can_be_registered(void **state)
{
	struct ibv_pd *pd = *state, *other = ibv_alloc_pd(pd->context);
	struct ibv_buf *buf;
	char *bytes = ibv_alloc_buf(pd, 10000, &buf);
	struct ibv_mr *mr;

	assert_non_null(bytes);
	memset(bytes, 1, 10000);
	mr = ibv_reg_buf_mr(pd, buf, bytes + 100, 9900, IBV_ACCESS_LOCAL_WRITE);
	assert_non_null(mr);
	assert_ptr_equal(mr->addr, bytes + 100);
	assert_int_equal(mr->length, 9900);
	assert_int_equal(ibv_dereg_mr(mr), 0);

	assert_fails(ibv_reg_buf_mr(pd, buf, bytes + 100, 9901, 0), NULL, EINVAL, "9901 bytes");
	assert_fails(ibv_reg_buf_mr(pd, buf, bytes - 1, 2, 0), NULL, EINVAL, "2 bytes");
	assert_fails(ibv_reg_buf_mr(other, buf, bytes, 1, 0), NULL, EINVAL, "this PD");
	assert_fails(ibv_export_buf_dmabuf_fd(buf), -1, EOPNOTSUPP, "ibv_export_buf_dmabuf_fd");
	ibv_free_buf(buf);
	assert_fails(ibv_alloc_buf(pd, 0, &buf), NULL, EINVAL, "size 0");
	assert_int_equal(ibv_dealloc_pd(other), 0);
}

static void reg_mr_ex_takes_an_address_or_a_descriptor(void **state)
{
	static char bytes[100];
	struct ibv_mr_init_attr attr = {
		.comp_mask = IBV_REG_MR_MASK_ADDR,
		.addr = bytes,
		.length = sizeof(bytes),
		.fd = -1,
	};
	struct ibv_mr *mr = ibv_reg_mr_ex(*state, &attr);

	assert_non_null(mr);
	assert_ptr_equal(mr->addr, bytes);
	assert_int_equal(ibv_dereg_mr(mr), 0);

	attr.comp_mask = IBV_REG_MR_MASK_FD;
	assert_fails(ibv_reg_mr_ex(*state, &attr), NULL, EOPNOTSUPP, "reg_dmabuf_mr");
	attr.comp_mask = IBV_REG_MR_MASK_ADDR | IBV_REG_MR_MASK_FD;
	assert_fails(ibv_reg_mr_ex(*state, &attr), NULL, EINVAL, "not both");
	attr.comp_mask = IBV_REG_MR_MASK_ADDR | IBV_REG_MR_MASK_FD_OFFSET;
	assert_fails(ibv_reg_mr_ex(*state, &attr), NULL, EINVAL, "FD_OFFSET with FD");
	attr.comp_mask = IBV_REG_MR_MASK_ADDR | IBV_REG_MR_MASK_DMAH;
	assert_fails(ibv_reg_mr_ex(*state, &attr), NULL, EOPNOTSUPP, "DMA handles");
	attr.comp_mask = IBV_REG_MR_MASK_ADDR | 64;
	assert_fails(ibv_reg_mr_ex(*state, &attr), NULL, EOPNOTSUPP, "comp_mask is 0x42");
}

static void what_needs_a_newer_provider_is_refused(void **state)
{
	struct ibv_context *context = ((struct ibv_pd *)*state)->context;
	struct ibv_comp_cntr counter = { .context = context };
	struct ibv_comp_cntr_init_attr counter_attr = { 0 };
	struct ibv_dmah_init_attr dmah_attr = { 0 };
	struct ibv_dm dm = { .context = context };
	struct ibv_comp_cntr_caps caps;
	uint64_t value;

	assert_fails(ibv_alloc_dmah(context, &dmah_attr), NULL, EOPNOTSUPP, "ibv_alloc_dmah");
	assert_fails(ibv_dm_export_dmabuf_fd(&dm), -1, EOPNOTSUPP, "ibv_dm_export_dmabuf_fd");
	assert_fails(ibv_create_comp_cntr(context, &counter_attr), NULL, EOPNOTSUPP, "ABI 34");
	assert_refused(ibv_query_comp_cntr_caps(context, &caps), EOPNOTSUPP, "comp_cntr_caps");
	assert_refused(ibv_read_comp_cntr(&counter, &value), EOPNOTSUPP, "ibv_read_comp_cntr");
}

static void a_software_context_cannot_be_imported(void **state)
{
	struct ibv_pd *pd = *state;

	assert_fails(ibv_import_device(pd->context->cmd_fd), NULL, EOPNOTSUPP, "imported");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_hundred_thousand_registrations_leave_mappings_and_heap_flat),
		cmocka_unit_test(part_of_a_library_buffer_can_be_registered),
		cmocka_unit_test(reg_mr_ex_takes_an_address_or_a_descriptor),
		cmocka_unit_test(what_needs_a_newer_provider_is_refused),
		cmocka_unit_test(a_software_context_cannot_be_imported),
	};

	return cmocka_run_group_tests(tests, open_pd, close_pd);
}
