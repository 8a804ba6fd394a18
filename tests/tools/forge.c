/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* forge FILE KIND [SEED]: writes a fabric's state file that is odd in the way that KIND names. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "softhca/fabric/records.h"

#define SLOTS 3
#define QPS 8

static void fill(void *start, size_t length)
{
	for (unsigned char *byte = start; length--; byte++)
		*byte = random() % 2 ? random() % 8 : random();
}

/* QPs 0x40 and up, in a ring, and an XRC receive QP. */
static void populate(struct fabric_shared *shared, unsigned int slots, uint32_t qps)
{
	struct xrc_target_record *target = (void *)shared->commons[0].record;

	shared->header.members_ready = slots;
	shared->header.entries_ready[TABLE_QP] = qps;
	for (unsigned int slot = 0; slot < slots; slot++) {
		shared->members[slot].incarnation = 1;
		shared->members[slot].pid = (int)slot + 1000;
	}
	for (uint32_t i = 0; i < qps; i++) {
		shared->owners[i] = i % slots + 1;
		((struct qp_record *)&shared->records[i])->connection =
			(struct connection){ .qpn = 0x40 + i, .peer_qpn = 0x40 + (i + 1) % qps };
	}
	shared->header.commons_ready = 1;
	shared->commons[0].state = COMMON_XRC_TARGET;
	shared->commons[0].holders.word[0] = 1;
	target->qp.connection =
		(struct connection){ .qpn = QPN_XRC, .transport = IBV_QPT_XRC_RECV };
}

static void scramble(struct fabric_shared *shared)
{
	fill(shared->members, SLOTS * sizeof(*shared->members));
	fill(shared->records, QPS * sizeof(*shared->records));
	fill(&shared->commons[0].holders, sizeof(struct member_set));
	fill(shared->commons[0].record, COMMON_RECORD_SIZE);
	for (int i = 0; i < QPS; i++)
		shared->owners[i] = random() % (SLOTS + 3);
	shared->header.entries_ready[TABLE_BINDING] = QPS;
	fill(&shared->records[TABLE_BINDING_FIRST], QPS * sizeof(*shared->records));
	memcpy(&shared->owners[TABLE_BINDING_FIRST], shared->owners, QPS * sizeof(*shared->owners));
	if (random() % 4 == 0)
		fill(&shared->header.entries_ready[random() % TABLE_KINDS], 3);
	if (random() % 4 == 0)
		fill(&shared->header.members_ready, 2);
}

int main(int argc, char **argv)
{
	int fd = argc < 3 ? -1 : open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
	struct fabric_shared *shared;

	if (fd < 0 || ftruncate(fd, sizeof(*shared)))
		err(1, "cannot make the file");
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED)
		err(1, "cannot map the file");
	shared->header.magic = FABRIC_MAGIC;
	shared->header.version = FABRIC_VERSION;
	populate(shared, SLOTS, QPS);
	if (!strcmp(argv[2], "version"))
		shared->header.version = 99;
	if (!strcmp(argv[2], "slots"))
		shared->header.members_ready = FABRIC_MEMBERS + 1;
	if (!strcmp(argv[2], "entries"))
		shared->header.entries_ready[TABLE_KEY] = UINT32_MAX;
	if (!strcmp(argv[2], "commons"))
		shared->header.commons_ready = FABRIC_COMMONS + 1;
	if (!strcmp(argv[2], "owner"))
		shared->owners[1] = FABRIC_MEMBERS + 1;
	if (!strcmp(argv[2], "holes"))
		shared->header.members_ready = FABRIC_MEMBERS;
	if (!strcmp(argv[2], "full"))
		populate(shared, FABRIC_MEMBERS, TABLE_QP_SIZE);
	if (argc > 3) {
		srandom(strtoul(argv[3], NULL, 10));
		scramble(shared);
	}
	return 0;
}
