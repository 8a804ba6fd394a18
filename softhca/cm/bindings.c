/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Who has which port, across the fabric.
 *
 * There is no lock that a stopped process could hold. An id publishes its claim and then looks for
 * rivals; of two that claim at once, at least one sees the other and backs off. That is why every
 * access to a tag is sequentially consistent: each store in contend() pairs with sight_next().
 *
 * A search reads only the records whose entry in port_bytes matches. That byte is stored before the
 * tag and means nothing without it, so one that a dead process leaves behind needs no clearing.
 */
#include "softhca/cm/bindings.h"

#include <string.h>
#include <unistd.h>

#include "softhca/fabric/folder.h"
#include "softhca/fabric/table.h"

#define FIRST_UNPRIVILEGED_PORT 1024
#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORTS 28232
#define PORT_GUESSES 16
#define CONTESTED_TRIES 8
#define CONTESTED_PAUSE_US 500

/* A living member's binding of one service, as a search found it. */
struct sighting {
	uint32_t index;
	unsigned int slot;
	uint64_t tag;
	struct claim claim;
};

static struct binding *binding_at(const struct id *id, uint32_t index)
{
	return table_record(id->cm->fabric, TABLE_BINDING, index);
}

static uint32_t service_of(const struct id *id, const union address *address)
{
	uint64_t service = address_service_id(address, id->port_space);

	/* Nobody can bind outside the port spaces, and no space is 0. */
	return service <= TAG_SERVICE_MASK ? service : 0;
}

/* Moves @index on to the next record that may be of @service. */
static bool skip_to_candidate(const struct fabric *fabric, uint32_t service, uint32_t *index)
{
	const uint8_t *bytes = (const uint8_t *)fabric->shared->port_bytes, *match;
	uint32_t ready = table_ready(fabric, TABLE_BINDING), from = *index + 1;

	match = from < ready ? memchr(bytes + from, (uint8_t)service, ready - from) : NULL;
	if (match)
		*index = match - bytes;
	return match;
}

/* Goes on from the last sighting, which starts out zeroed. */
static bool sight_next(const struct id *id, uint32_t service, struct sighting *seen)
{
	const struct fabric *fabric = id->cm->fabric;

	/* For the plain loads in memchr(). Pairs with the store of a port's byte in contend(). */
	atomic_thread_fence(memory_order_seq_cst);
	while (skip_to_candidate(fabric, service, &seen->index)) {
		const struct binding *binding = binding_at(id, seen->index);
		int slot;

		seen->tag = atomic_load(&binding->tag);
		if (!seen->tag || (seen->tag & TAG_SERVICE_MASK) != service)
			continue;
		/* The same serial afterwards shows that the record did not change hands. */
		seen->claim = binding->claim;
		slot = table_owner(fabric, TABLE_BINDING, seen->index);
		if (slot < 0 || seen->claim.network != id->network ||
		    atomic_load(&binding->tag) >> TAG_SERIAL_SHIFT !=
			    seen->tag >> TAG_SERIAL_SHIFT ||
		    !fabric_member_alive(fabric, slot))
			continue;
		seen->slot = slot;
		return true;
	}
	return false;
}

/* The kernel's rules, and its two errnos. */
static int conflict(uint64_t tag, const struct host *host, const struct sighting *rival)
{
	const struct host *other = &rival->claim.host;
	uint64_t both = tag & rival->tag;

	if (both & TAG_REUSE || (both & TAG_FAMILY_ONLY && host->family != other->family))
		return 0;
	if (host_is_wildcard(host) || host_is_wildcard(other))
		return EADDRNOTAVAIL;
	return memcmp(host, other, sizeof(*host)) ? 0 : EADDRINUSE;
}

static uint64_t tag_of(const struct id *id, uint32_t service)
{
	return id->communication_id >> 32 << TAG_SERIAL_SHIFT | service |
	       (id->reuse_address ? TAG_REUSE : 0) | (id->family_only ? TAG_FAMILY_ONLY : 0);
}

/* Gives a positive errno. With @exclusive, any other user of the port is a rival. */
static int find_rival(const struct id *id, uint64_t tag, bool exclusive, bool *contested)
{
	const struct host host = binding_at(id, id->binding)->claim.host;
	struct sighting rival = { 0 };

	while (sight_next(id, tag & TAG_SERVICE_MASK, &rival)) {
		int error = exclusive ? EADDRINUSE : conflict(tag, &host, &rival);

		*contested = rival.tag & TAG_PENDING;
		if (error && rival.index != id->binding)
			return error;
	}
	return 0;
}

/* Changes the id's tag to @tag, or gives a positive errno and leaves it. */
static int contend(const struct id *id, uint64_t tag, bool exclusive)
{
	struct binding *binding = binding_at(id, id->binding);
	uint64_t old = atomic_load(&binding->tag);

	atomic_store(&id->cm->fabric->shared->port_bytes[id->binding], (uint8_t)tag);
	for (int tries = CONTESTED_TRIES;; tries--) {
		bool contested = false;
		int error;

		atomic_store(&binding->tag, (tag & ~TAG_LISTENING) | TAG_PENDING);
		error = find_rival(id, tag, exclusive, &contested);
		atomic_store(&binding->tag, error ? old : tag);
		if (!error || !contested || exclusive || !tries)
			return error;
		usleep(fabric_random() % CONTESTED_PAUSE_US);
	}
}

static int refuse_port(const union address *address, int error)
{
	return refuse(error, "another id has port %u, at %s or at the wildcard address",
		      address_port(address), address_text(address).text);
}

static int take_given_port(const struct id *id, const union address *address)
{
	int error;

	if (address_port(address) < FIRST_UNPRIVILEGED_PORT && geteuid())
		return refuse(EACCES, "the port is %u; only root may bind those below %d",
			      address_port(address), FIRST_UNPRIVILEGED_PORT);
	error = contend(id, tag_of(id, service_of(id, address)), false);
	return error ? refuse_port(address, error) : 0;
}

/* It looks first, since even a passing claim can stand in the way of the port's holder. */
static bool take_if_free(const struct id *id, uint32_t service)
{
	return !sight_next(id, service, &(struct sighting){ 0 }) &&
	       !contend(id, tag_of(id, service), true);
}

/* These two take one of the ephemeral services that begin at @first, and give its offset or -1. */
static int guess_port(const struct id *id, uint32_t first)
{
	for (int guesses = 0; guesses < PORT_GUESSES; guesses++) {
		int offset = (int)(fabric_random() % EPHEMERAL_PORTS);

		if (take_if_free(id, first + offset))
			return offset;
	}
	return -1;
}

/* For a space that is nearly full: one pass over all the records shows what is worth a try. */
static int search_for_port(const struct id *id, uint32_t first)
{
	uint64_t taken[EPHEMERAL_PORTS / 64 + 1] = { 0 };
	uint32_t ready = table_ready(id->cm->fabric, TABLE_BINDING);
	int start = (int)(fabric_random() % EPHEMERAL_PORTS);

	for (uint32_t index = 0; index < ready; index++) {
		const struct binding *binding = binding_at(id, index);
		uint32_t offset = (uint32_t)atomic_load(&binding->tag) - first;

		if (offset < EPHEMERAL_PORTS && binding->claim.network == id->network)
			taken[offset / 64] |= UINT64_C(1) << offset % 64;
	}
	for (int i = 0; i < EPHEMERAL_PORTS; i++) {
		int offset = (start + i) % EPHEMERAL_PORTS;

		if (!(taken[offset / 64] >> offset % 64 & 1) && take_if_free(id, first + offset))
			return offset;
	}
	return -1;
}

static int take_any_port(const struct id *id, union address *address)
{
	uint32_t first = service_of(id, address) + FIRST_EPHEMERAL_PORT;
	int offset = guess_port(id, first);

	if (offset < 0)
		offset = search_for_port(id, first);
	if (offset < 0)
		return refuse(EADDRNOTAVAIL, "all %d ephemeral ports are in use", EPHEMERAL_PORTS);
	address_set_port(address, FIRST_EPHEMERAL_PORT + offset);
	return 0;
}

int binding_take(struct id *id, union address *address)
{
	int err = table_claim(id->cm->fabric, TABLE_BINDING, &id->binding);

	if (err)
		return err;
	binding_at(id, id->binding)->claim =
		(struct claim){ id->communication_id, id->network, address_host(address) };
	err = address_port(address) ? take_given_port(id, address) : take_any_port(id, address);
	if (err)
		binding_release(id);
	return err;
}

void binding_update(const struct id *id)
{
	if (id->binding)
		atomic_store(&binding_at(id, id->binding)->tag,
			     tag_of(id, service_of(id, &id->source)));
}

int binding_listen(struct id *id)
{
	uint64_t tag = (tag_of(id, service_of(id, &id->source)) & ~TAG_REUSE) | TAG_LISTENING;
	int error = 0;

	if (id->reuse_address)
		error = contend(id, tag, false);
	else
		atomic_store(&binding_at(id, id->binding)->tag, tag);
	return error ? refuse_port(&id->source, error) : 0;
}

void binding_release(struct id *id)
{
	if (!id->binding)
		return;
	atomic_store(&binding_at(id, id->binding)->tag, 0);
	table_free(id->cm->fabric, TABLE_BINDING, id->binding);
	id->binding = 0;
}

static bool listens_at(const struct sighting *seen, const struct host *host)
{
	const struct host *bound = &seen->claim.host;

	if (!(seen->tag & TAG_LISTENING))
		return false;
	if (!host_is_wildcard(bound))
		return !memcmp(bound, host, sizeof(*host));
	return bound->family == host->family ||
	       (!(seen->tag & TAG_FAMILY_ONLY) && bound->family != AF_IB && host->family != AF_IB);
}

bool binding_find_listener(const struct id *id, unsigned int *slot, uint64_t *communication_id)
{
	const struct host host = address_host(&id->destination);
	struct sighting seen = { 0 };

	while (sight_next(id, service_of(id, &id->destination), &seen)) {
		if (!listens_at(&seen, &host))
			continue;
		*slot = seen.slot;
		*communication_id = seen.claim.communication_id;
		return true;
	}
	return false;
}
