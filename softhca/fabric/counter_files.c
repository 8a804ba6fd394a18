/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Copying the ports' counters from shared memory to their files.
 *
 * A file is replaced whole, so no reader sees half a number. Writers take turns, and read the
 * counters only in theirs, so no number goes back.
 */
#include "softhca/fabric/counter_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "softhca/fabric/clock.h"
#include "softhca/fabric/counters.h"
#include "softhca/fabric/folder.h"

#define INTERVAL (100 * MILLISECOND)
/* Pauses of a millisecond after which the writer whose turn it is must be stopped. */
#define PAUSES 200
#define NUMBER_SIZE 24

struct update {
	const struct fabric *fabric;
	bool failed;
};

static bool file_holds(int folder, const char *name, const char *text)
{
	int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	char old[NUMBER_SIZE] = "";
	bool same = fd >= 0 && read(fd, old, sizeof(old) - 1) > 0 && !strcmp(old, text);

	if (fd >= 0)
		close(fd);
	return same;
}

/* The new file is made in the fabric's own folder, where no listing of the counters shows it. */
static bool write_number(int top, int folder, const char *name, uint64_t value)
{
	char text[NUMBER_SIZE], draft[sizeof(DRAFT_PREFIX) + 16];
	int fd, length = snprintf(text, sizeof(text), "%" PRIu64 "\n", value);
	bool done;

	if (file_holds(folder, name, text))
		return true;
	snprintf(draft, sizeof(draft), DRAFT_PREFIX "%016llx", fabric_random());
	fd = openat(top, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
	if (fd < 0)
		return false;
	done = write(fd, text, length) == length && !renameat(top, draft, folder, name);
	if (!done)
		unlinkat(top, draft, 0);
	close(fd);
	return done;
}

static bool update_port(const struct fabric *fabric, unsigned int device, int top, int folder)
{
	uint64_t sent = port_count(fabric, device, PORT_SENT_PACKETS);
	uint64_t received = port_count(fabric, device, PORT_RECEIVED_PACKETS);

	return write_number(top, folder, "port_xmit_packets", sent) &&
	       write_number(top, folder, "port_rcv_packets", received) &&
	       write_number(top, folder, "port_xmit_data",
			    port_words(port_count(fabric, device, PORT_SENT_BYTES), sent)) &&
	       write_number(top, folder, "port_rcv_data",
			    port_words(port_count(fabric, device, PORT_RECEIVED_BYTES), received));
}

static void update_tree(int top, const char *name, void *data)
{
	struct update *update = data;

	if (strncmp(name, TREE_PREFIX, strlen(TREE_PREFIX)) != 0)
		return;
	for (unsigned int device = 0; device < MAX_DEVICES; device++) {
		char path[96];
		int folder;

		snprintf(path, sizeof(path), "%.16s/" COUNTERS_FOLDER, name, device);
		folder = folder_open(top, path);
		if (folder < 0) {
			update->failed |= folder != -ENOENT;
			return;
		}
		update->failed |= !update_port(update->fabric, device, top, folder);
		close(folder);
	}
}

static bool take_turn(int top, bool must)
{
	for (int i = 0; flock(top, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK && i < PAUSES; i++) {
		if (!must)
			return false;
		usleep(1000);
	}
	return true;
}

static bool update_files(const struct fabric *fabric, bool must)
{
	int top = folder_open(AT_FDCWD, fabric->path);
	struct update update = { fabric, false };

	if (top < 0)
		return false;
	if (take_turn(top, must))
		folder_visit(top, update_tree, &update);
	else
		update.failed = true;
	/* A child that was forked meanwhile would keep the lock past our close. */
	flock(top, LOCK_UN);
	close(top);
	return !update.failed;
}

/* Grows whenever any counter does. */
static uint64_t total(const struct fabric *fabric)
{
	uint64_t sum = 0;

	for (unsigned int device = 0; device < MAX_DEVICES; device++)
		for (enum port_counter counter = 0; counter < PORT_COUNTERS; counter++)
			sum += port_count(fabric, device, counter);
	return sum;
}

static void tick(const struct fabric *fabric)
{
	struct fabric_header *header = &fabric->shared->header;
	uint64_t sum;

	if (!fabric_chore_is_due(&header->summed_at, clock_now(), INTERVAL))
		return;
	sum = total(fabric);
	if (sum != atomic_load(&header->sum_shown) && update_files(fabric, false))
		atomic_store(&header->sum_shown, sum);
}

void counter_files_update(struct fabric *fabric, bool at_once)
{
	if (!at_once)
		tick(fabric);
	else if (total(fabric))
		update_files(fabric, true);
}
