/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Removes the kernel device under test, which the caller has made for the purpose. */
#include <rdma/rsocket.h>
#include <spawn.h>

#include "tests/cm/fixture.h"

static void a_removed_device_is_announced_and_its_ids_can_be_destroyed(void **state)
{
	struct rdma_cm_id *id = new_bound_id(RDMA_PS_TCP);
	char *command[] = { "rdma", "link", "delete", id->verbs->device->name, NULL };
	int listener = rsocket(AF_INET, SOCK_STREAM, 0);
	union address here = address_here(0);
	pid_t remover;

	skip_unless(target.isolated && !target.software, "needs a guest of its own");
	add_qp(id);
	must(rbind(listener, &here.any, sizeof(here.in)) || rlisten(listener, 1));
	/* It ends only after this process has, since the device waits for its contexts to close. */
	must(posix_spawnp(&remover, command[0], NULL, NULL, command, environ));
	assert_ptr_equal(expect(server_channel, DEVICE_REMOVAL).event.id, id);
	destroy(id);
	assert_refused(raccept(listener, NULL, NULL), ENETDOWN, "was removed");
	must(rclose(listener));
}

int test_removal(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_removed_device_is_announced_and_its_ids_can_be_destroyed),
	};

	return RUN_TESTS(tests);
}
