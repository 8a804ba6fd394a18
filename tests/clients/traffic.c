/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * usage: traffic [stay|die]
 *
 * Sends 100 messages of 1,000 bytes between two QPs. With "stay" it then prints the device's folder
 * and waits for input. With "die" it is killed.
 */
#include <signal.h>

#include "tests/cm/fixture.h"

enum {
	MESSAGES = 100,
	SIZE = 1000
};

int main(int argc, char **argv)
{
	static char bytes[2][SIZE];
	struct ibv_mr *region;
	struct pair pair;
	struct ibv_wc wc;

	must(find_target(NULL) || set_up(NULL));
	pair = connected_pair();
	region = rdma_reg_msgs(pair.client, bytes, sizeof(bytes));
	for (int i = 0; i < MESSAGES; i++) {
		must(rdma_post_recv(pair.server, NULL, bytes[0], SIZE, region));
		must(rdma_post_send(pair.client, NULL, bytes[1], SIZE, region, IBV_SEND_SIGNALED));
		must(rdma_get_recv_comp(pair.server, &wc) != 1 || wc.status);
		must(rdma_get_send_comp(pair.client, &wc) != 1 || wc.status);
	}
	if (argc > 1 && !strcmp(argv[1], "die"))
		raise(SIGKILL);
	if (argc > 1) {
		puts(pair.client->verbs->device->ibdev_path);
		fflush(stdout);
		getchar();
	}
	must(rdma_dereg_mr(region));
	return tear_down(NULL);
}
