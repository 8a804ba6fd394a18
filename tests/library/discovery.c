/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The device list, on made-up sysfs trees that the kernel backend finds through SYSFS_PATH. */
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

#include "libibverbs/driver.h"
#include "tests/library/support.h"

#define VERBS "class/infiniband_verbs"

static atomic_int live_devices;

static struct verbs_device *alloc_device(struct verbs_sysfs_dev *sysfs)
{
	if (strcmp(sysfs->ibdev_name, "plain_failing") == 0)
		return NULL;
	live_devices++;
	return calloc(1, sizeof(struct verbs_device));
}

static void uninit_device(struct verbs_device *device)
{
	live_devices--;
	free(device);
}

static bool last_word(struct verbs_sysfs_dev *sysfs)
{
	return sysfs->match ? strcmp(sysfs->ibdev_name, "picky_no") != 0 :
			      strcmp(sysfs->ibdev_name, "adopted") == 0;
}

static const struct verbs_match_ent plain_table[] = {
	{ .kind = VERBS_MATCH_PCI, .vendor = 0xabcd, .device = 0x12ef },
	{ .kind = VERBS_MATCH_MODALIAS, .u.modalias = "acpi:TEST*" },
	{ .kind = VERBS_MATCH_MODALIAS, .u.modalias = "rdma_device:Nplain*" },
	{ 0 },
};

static const struct verbs_match_ent picky_table[] = {
	{ .kind = VERBS_MATCH_MODALIAS, .u.modalias = "rdma_device:Npicky*" },
	{ 0 },
};

static const struct verbs_device_ops plain = {
	.name = "plain",
	.match_min_abi_version = 1,
	.match_max_abi_version = 2,
	.match_table = plain_table,
	.alloc_device = alloc_device,
	.uninit_device = uninit_device,
};

static const struct verbs_device_ops picky = {
	.name = "picky",
	.match_max_abi_version = 1,
	.match_table = picky_table,
	.match_device = last_word,
	.alloc_device = alloc_device,
	.uninit_device = uninit_device,
};

/* The names in a fresh list, each followed by a space. */
static const char *listed(void)
{
	static char names[512];
	int count, i, length = 0;
	struct ibv_device **list = ibv_get_device_list(&count);

	assert_non_null(list);
	names[0] = '\0';
	for (i = 0; list[i]; i++)
		length += snprintf(names + length, sizeof(names) - length, "%s ",
				   ibv_get_device_name(list[i]));
	assert_int_equal(i, count);
	ibv_free_device_list(list);
	return names;
}

static int empty_tree(void **state)
{
	tree_reset();
	assert_string_equal(listed(), "");
	assert_int_equal(live_devices, 0);
	return 0;
}

static void every_adapter_is_listed_in_the_order_of_its_node(void **state)
{
	tree_add_device(10, "plain_a");
	tree_add_device(2, "plain_b");
	tree_add_device(0, "plain_c");
	assert_string_equal(listed(), "plain_c plain_b plain_a ");
}

static void a_device_has_its_names_paths_and_guid(void **state)
{
	struct ibv_device **list;

	tree_add_device(3, "plain0");
	list = ibv_get_device_list(NULL);
	assert_string_equal(ibv_get_sysfs_path(), TREE);
	assert_string_equal(list[0]->dev_name, "uverbs3");
	assert_string_equal(list[0]->dev_path, TREE "/" VERBS "/uverbs3");
	assert_string_equal(list[0]->ibdev_path, TREE "/class/infiniband/plain0");
	assert_int_equal(be64toh(ibv_get_device_guid(list[0])), 0x0002c90300abcdef);
	assert_int_equal(ibv_get_device_index(list[0]), -1);
	ibv_free_device_list(list);
}

static void the_node_type_gives_the_transport(void **state)
{
	static const struct {
		const char *text;
		enum ibv_node_type node;
		enum ibv_transport_type transport;
	} rows[] = {
		{ "1: CA", IBV_NODE_CA, IBV_TRANSPORT_IB },
		{ "2: switch", IBV_NODE_SWITCH, IBV_TRANSPORT_IB },
		{ "4: RNIC", IBV_NODE_RNIC, IBV_TRANSPORT_IWARP },
		{ "6: usNIC UDP", IBV_NODE_USNIC_UDP, IBV_TRANSPORT_USNIC_UDP },
		{ "7: unspecified", IBV_NODE_UNSPECIFIED, IBV_TRANSPORT_UNSPECIFIED },
		{ "99: new", IBV_NODE_UNKNOWN, IBV_TRANSPORT_UNKNOWN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct ibv_device **list;

		empty_tree(state);
		tree_add_device(0, "plain0");
		tree_write(rows[i].text, "class/infiniband/plain0/node_type");
		list = ibv_get_device_list(NULL);
		assert_int_equal(list[0]->node_type, rows[i].node);
		assert_int_equal(list[0]->transport_type, rows[i].transport);
		ibv_free_device_list(list);
	}
}

static void an_unplugged_device_lasts_as_long_as_a_list_has_it(void **state)
{
	struct ibv_device **before, **after;

	tree_add_device(0, "plain0");
	tree_add_device(1, "plain1");
	before = ibv_get_device_list(NULL);
	tree_remove(VERBS "/uverbs0");
	tree_add_device(2, "plain2");
	after = ibv_get_device_list(NULL);
	assert_ptr_equal(after[0], before[1]);
	assert_string_equal(after[1]->name, "plain2");
	assert_string_equal(before[0]->name, "plain0");
	assert_int_equal(live_devices, 3);
	ibv_free_device_list(before);
	assert_int_equal(live_devices, 2);
	ibv_free_device_list(after);
}

static void pci_ids_and_globs_match_the_modalias(void **state)
{
	struct ibv_device **list;

	tree_add_device(0, "card");
	tree_write("pci:v0000ABCDd000012EFsv000015B3sd1", "class/infiniband/card/device/modalias");
	tree_add_device(1, "other");
	tree_write("pci:v0000ABCDd000012EEsv000015B3sd1", "class/infiniband/other/device/modalias");
	tree_add_device(2, "board");
	tree_write("acpi:TEST01:", "class/infiniband/board/device/modalias");
	assert_string_equal(listed(), "card board ");
	list = ibv_get_device_list(NULL);
	assert_ptr_equal(verbs_device_of(list[0])->sysfs->match, &plain_table[0]);
	assert_ptr_equal(verbs_device_of(list[1])->sysfs->match, &plain_table[1]);
	ibv_free_device_list(list);
}

static void match_device_has_the_last_word(void **state)
{
	tree_add_device(0, "picky_no");
	tree_add_device(1, "picky_yes");
	tree_add_device(2, "adopted");
	assert_string_equal(listed(), "picky_yes adopted ");
}

static void the_driver_abi_must_be_in_the_provider_s_range(void **state)
{
	for (int abi = 0; abi <= 3; abi++) {
		char name[] = "plainN";

		name[5] = (char)('0' + abi);
		tree_add_device(abi, name);
		tree_write(&name[5], VERBS "/uverbs%d/abi_version", abi);
	}
	assert_string_equal(listed(), "plain1 plain2 ");
	assert_why("no provider took plain3");
}

static void unclaimed_and_broken_devices_hide_no_others(void **state)
{
	tree_add_device(0, "nobodys");
	tree_add_device(1, "plain_nameless");
	tree_remove(VERBS "/uverbs1/ibdev");
	tree_add_device(2, "plain_elsewhere");
	tree_remove("class/infiniband/plain_elsewhere");
	tree_add_device(3, "plain_with_a_name_that_is_longer_than_the_sixty_three_bytes_allowed");
	tree_add_device(4, "plain0");
	assert_string_equal(listed(), "plain0 ");
}

static void a_provider_that_fails_is_not_said_to_be_missing(void **state)
{
	tree_add_device(0, "plain_failing");
	assert_string_equal(listed(), "");
	assert_why("the provider plain could not set up plain_failing");
}

static void a_missing_node_fails_only_the_open(void **state)
{
	struct ibv_device **list;

	tree_add_device(999, "plain0");
	list = ibv_get_device_list(NULL);
	assert_fails(ibv_open_device(list[0]), NULL, ENOENT, "/dev/infiniband/uverbs999");
	ibv_free_device_list(list);
}

static void uverbs_abi_3_to_6_is_accepted_and_others_are_named(void **state)
{
	int count = -1;

	tree_add_device(0, "plain0");
	for (char version[] = "3"; version[0] <= '6'; version[0]++) {
		tree_write(version, VERBS "/abi_version");
		assert_string_equal(listed(), "plain0 ");
	}
	tree_write("2", VERBS "/abi_version");
	assert_fails(ibv_get_device_list(&count), NULL, ENOSYS, "is 2; this library speaks 3 to 6");
	assert_int_equal(count, 0);
	tree_write("7", VERBS "/abi_version");
	assert_fails(ibv_get_device_list(NULL), NULL, ENOSYS, "is 7; this library speaks 3 to 6");
}

static void a_kernel_without_rdma_is_enosys(void **state)
{
	tree_remove(VERBS);
	assert_fails(ibv_get_device_list(NULL), NULL, ENOSYS, "no RDMA support");
}

static void *list_repeatedly(void *first)
{
	for (int i = 0; i < 200; i++) {
		struct ibv_device **list = ibv_get_device_list(NULL);
		bool same = list && list[0] == first && !list[1];

		ibv_free_device_list(list);
		if (!same)
			return NULL;
	}
	return first;
}

static void threads_get_the_same_devices(void **state)
{
	struct ibv_device **list;
	pthread_t threads[4];

	tree_add_device(0, "plain0");
	list = ibv_get_device_list(NULL);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, list_repeatedly, list[0]), 0);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		void *result;

		pthread_join(threads[i], &result);
		assert_ptr_equal(result, list[0]);
	}
	assert_int_equal(verbs_device_of(list[0])->refcount, 2);
	ibv_free_device_list(list);
}

static void random_text_in_one_device_s_files_harms_no_other(void **state)
{
	static const char *const files[] = {
		VERBS "/uverbs0/ibdev",
		VERBS "/uverbs0/abi_version",
		VERBS "/uverbs0/dev",
		"class/infiniband/card/node_type",
		"class/infiniband/card/device/modalias",
	};
	static const char alphabet[] = "0123456789:af-/.% \n\xff";

	tree_add_device(1, "plain1");
	for (int round = 0; round < 300; round++) {
		char text[700] = "";

		for (uint32_t i = random_below(round % 4 ? 8 : sizeof(text)); i-- > 0;)
			text[i] = alphabet[random_below(sizeof(alphabet) - 1)];
		tree_add_device(0, "card");
		tree_write(text, "%s", files[random_below(ARRAY_SIZE(files))]);
		assert_string_equal(listed(), "plain1 ");
	}
}

static void a_sysfs_file_is_read_whole_or_not_at_all(void **state)
{
	char text[6];

	tree_write("12345", "class/fits");
	tree_write("123456", "class/long");
	assert_int_equal(ibv_read_sysfs_file(TREE, "class/fits", text, sizeof(text)), 5);
	assert_string_equal(text, "12345");
	assert_fails(ibv_read_sysfs_file(TREE, "class/long", text, sizeof(text)), -1, EOVERFLOW,
		     "class/long");
	assert_fails(ibv_read_sysfs_file(TREE, "class/none", text, sizeof(text)), -1, ENOENT,
		     "class/none");
}

#define tree_test(test) cmocka_unit_test_setup(test, empty_tree)

int main(void)
{
	const struct CMUnitTest tests[] = {
		tree_test(every_adapter_is_listed_in_the_order_of_its_node),
		tree_test(a_device_has_its_names_paths_and_guid),
		tree_test(the_node_type_gives_the_transport),
		tree_test(an_unplugged_device_lasts_as_long_as_a_list_has_it),
		tree_test(pci_ids_and_globs_match_the_modalias),
		tree_test(match_device_has_the_last_word),
		tree_test(the_driver_abi_must_be_in_the_provider_s_range),
		tree_test(unclaimed_and_broken_devices_hide_no_others),
		tree_test(a_provider_that_fails_is_not_said_to_be_missing),
		tree_test(a_missing_node_fails_only_the_open),
		tree_test(uverbs_abi_3_to_6_is_accepted_and_others_are_named),
		tree_test(a_kernel_without_rdma_is_enosys),
		tree_test(threads_get_the_same_devices),
		tree_test(random_text_in_one_device_s_files_harms_no_other),
		tree_test(a_sysfs_file_is_read_whole_or_not_at_all),
	};

	setenv("SYSFS_PATH", TREE "//", 1);
	verbs_register_driver_34(&plain);
	verbs_register_driver_34(&picky);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
