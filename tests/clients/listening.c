/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* usage: listening STATE-FILE. Succeeds if an rdma_cm id listens on that fabric. */
#include <fcntl.h>
#include <unistd.h>

#include "softhca/fabric/binding.h"

int main(int argc, char **argv)
{
	const off_t first = offsetof(struct fabric_shared, records[TABLE_BINDING_FIRST]);
	int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
	struct fabric_header header;
	uint64_t tag;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return 2;
	for (size_t i = 0; i < header.entries_ready[TABLE_BINDING]; i++)
		if (pread(fd, &tag, sizeof(tag), first + i * sizeof(struct table_record)) > 0 &&
		    tag & TAG_LISTENING)
			return 0;
	return 1;
}
