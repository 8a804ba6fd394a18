/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * usage: mpi_check LARGEST
 *
 * Sends seeded data between all ranks in messages of up to LARGEST bytes, by each kind of MPI call,
 * and checks every byte. Ends by printing how many bytes had to pass from one rank to another.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* More than any receive queue has posted at first, so that flow control has to act. */
#define BURST 600
#define BURST_SIZE 48
#define INCREMENTS 20

static int me, everyone;
static unsigned long long received;

static void fail(const char *step, int from, long offset)
{
	fprintf(stderr, "%s: rank %d has a wrong byte from rank %d, at offset %ld\n", step, me,
		from, offset);
	MPI_Abort(MPI_COMM_WORLD, 2);
}

static uint8_t *allocate(size_t size)
{
	uint8_t *memory = calloc(size + 1, 1);

	if (!memory)
		abort();
	return memory;
}

static uint32_t seed_of(int from, int to, long salt)
{
	return (from * 1021U + to) * 2654435761U + (uint32_t)salt;
}

static uint8_t next_byte(uint32_t *state)
{
	*state = *state * 1664525 + 1013904223;
	return *state >> 24;
}

static void fill(uint8_t *bytes, int size, int to, long salt)
{
	uint32_t state = seed_of(me, to, salt);

	for (int i = 0; i < size; i++)
		bytes[i] = next_byte(&state);
}

static void verify(const char *step, const uint8_t *bytes, int size, int from, int to, long salt)
{
	uint32_t state = seed_of(from, to, salt);

	for (int i = 0; i < size; i++)
		if (bytes[i] != next_byte(&state))
			fail(step, from, i);
	if (from != me)
		received += size;
}

static int neighbour(int distance)
{
	return (me + everyone + distance) % everyone;
}

/* All of them are sent before any receive is posted, so they arrive unexpected. */
static void shift(int distance, int count, int size)
{
	uint8_t *out = allocate((size_t)count * size), *in = allocate(size);
	int to = neighbour(distance), from = neighbour(-distance);
	MPI_Request sends[BURST];

	for (int i = 0; i < count; i++) {
		fill(out + (size_t)i * size, size, to, size + i);
		MPI_Isend(out + (size_t)i * size, size, MPI_BYTE, to, 0, MPI_COMM_WORLD, &sends[i]);
	}
	for (int i = 0; i < count; i++) {
		MPI_Recv(in, size, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		verify("send", in, size, from, me, size + i);
	}
	/* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it takes @count for BURST. */
	MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
	free(out);
	free(in);
}

static void broadcast(int size)
{
	uint8_t *bytes = allocate(size);
	int root = everyone - 1;

	if (me == root)
		fill(bytes, size, root, 0);
	MPI_Bcast(bytes, size, MPI_BYTE, root, MPI_COMM_WORLD);
	verify("broadcast", bytes, size, root, root, 0);
	free(bytes);
}

static void all_to_all(int size)
{
	uint8_t *out = allocate((size_t)size * everyone), *in = allocate((size_t)size * everyone);

	for (int peer = 0; peer < everyone; peer++)
		fill(out + (size_t)peer * size, size, peer, 1);
	MPI_Alltoall(out, size, MPI_BYTE, in, size, MPI_BYTE, MPI_COMM_WORLD);
	for (int peer = 0; peer < everyone; peer++)
		verify("all-to-all", in + (size_t)peer * size, size, peer, me, 1);
	free(out);
	free(in);
}

/* Each rank writes the first half of one neighbour's window, and reads the other's second half. */
static void put_and_get(int size)
{
	uint8_t *exposed = allocate(2UL * size), *out = allocate(size), *in = allocate(size);
	MPI_Win window;

	fill(out, size, neighbour(1), 2);
	fill(exposed + size, size, neighbour(1), 3);
	MPI_Win_create(exposed, 2L * size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	MPI_Win_fence(0, window);
	MPI_Put(out, size, MPI_BYTE, neighbour(1), 0, size, MPI_BYTE, window);
	MPI_Get(in, size, MPI_BYTE, neighbour(-1), size, size, MPI_BYTE, window);
	MPI_Win_fence(0, window);
	verify("put", exposed, size, neighbour(-1), me, 2);
	verify("get", in, size, neighbour(-1), me, 3);
	MPI_Win_free(&window);
	free(exposed);
	free(out);
	free(in);
}

/* The tickets that all ranks draw from one counter add up to 0 + 1 + 2... only if none repeats. */
static void draw_tickets(void)
{
	int64_t *counter = (int64_t *)allocate(sizeof(*counter)), one = 1, ticket, sum = 0;
	int64_t tickets = (int64_t)INCREMENTS * everyone;
	MPI_Win window;

	MPI_Win_create(counter, sizeof(*counter), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	MPI_Win_lock_all(0, window);
	for (int i = 0; i < INCREMENTS; i++) {
		MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, 0, 0, MPI_SUM, window);
		MPI_Win_flush(0, window);
		sum += ticket;
	}
	MPI_Win_unlock_all(window);
	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
	if (sum != tickets * (tickets - 1) / 2)
		fail("fetch and add", 0, 0);
	MPI_Win_free(&window);
	free(counter);
}

int main(int argc, char **argv)
{
	int largest = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;

	if (largest < 8 || largest > 1 << 28) {
		fputs("usage: mpi_check LARGEST, from 8 to 2^28\n", stderr);
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &me);
	MPI_Comm_size(MPI_COMM_WORLD, &everyone);

	/* Odd sizes, either side of each change of protocol. */
	for (int size = largest, distance = 0; size; size = size * 2 / 5, distance++)
		shift(1 + distance % (everyone > 1 ? everyone - 1 : 1), 1, size);
	shift(1, 1, 0);
	shift(1, BURST, BURST_SIZE);
	broadcast(largest / 2);
	all_to_all(largest / 8);
	put_and_get(largest / 2);
	draw_tickets();

	MPI_Allreduce(MPI_IN_PLACE, &received, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
	if (!me)
		printf("verified payload: %llu\n", received);
	return MPI_Finalize();
}
