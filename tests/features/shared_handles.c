/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The handle and key of a shared PD: who gets in, and for how long. */
#include "tests/features/features.h"

struct share_args {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_shpd shpd;
	uint64_t key;
};

static int do_alloc_shpd(void *args)
{
	struct share_args *call = args;
	struct ibv_shpd *shpd = ibv_alloc_shpd(call->pd, call->key, &call->shpd);

	if (!shpd)
		return errno;
	return shpd == &call->shpd ? 0 : -1;
}

int alloc_shpd(struct host *host, struct ibv_shpd *shpd)
{
	struct share_args call = { .pd = host->pd, .key = SHARE_KEY };
	int error = CALL(host, do_alloc_shpd, call);

	*shpd = call.shpd;
	return error;
}

static int do_share_pd(void *args)
{
	struct share_args *call = args;

	call->pd = ibv_share_pd(call->context, &call->shpd, call->key);
	return call->pd ? 0 : errno;
}

int share_pd(struct host *host, struct ibv_shpd shpd, uint64_t key)
{
	struct share_args call = { .context = host->context, .shpd = shpd, .key = key };
	int error = CALL(host, do_share_pd, call);

	if (!error)
		host->pd = own(host, KIND_PD, call.pd);
	return error;
}

struct ibv_shpd publish(struct host *host)
{
	struct ibv_shpd shpd;

	assert_int_equal(alloc_shpd(host, &shpd), 0);
	return shpd;
}

struct end *join_pd(struct pair *p, struct host *host, struct ibv_shpd shpd)
{
	assert_int_equal(share_pd(host, shpd, SHARE_KEY), 0);
	return add_end(p, host);
}

void trade_memory(struct end *one, struct end *other)
{
	struct end *both[] = { one, other };
	const struct end was[] = { *other, *one };

	for (size_t i = 0; i < ARRAY_SIZE(both); i++) {
		both[i]->region = was[i].region;
		both[i]->addr = was[i].addr;
		both[i]->bytes = was[i].bytes;
		both[i]->expected = was[i].expected;
	}
}

struct end *add_borrower(struct pair *p)
{
	struct end *borrower = join_pd(p, p->spares[0], publish(p->b.host));

	trade_memory(borrower, &p->b);
	connect_ends(&p->a, borrower);
	return borrower;
}

static void each_instance_is_freed_alone_and_the_last_makes_the_handle_stale(struct pair *p)
{
	struct host *maker = p->spares[0], *other = p->spares[1], *host = p->a.host;
	struct ibv_shpd shpd = publish(maker);
	struct region region;

	assert_int_equal(share_pd(host, shpd, SHARE_KEY), 0);
	region = add_region(&p->a, 0, 64, FULL_ACCESS);
	assert_int_equal(destroy(maker, maker->pd), 0);
	assert_refused(host, destroy(host, host->pd), EBUSY, DEVICE, ".");
	assert_int_equal(share_pd(other, shpd, SHARE_KEY), 0);
	assert_int_equal(destroy(host, region.mr), 0);
	assert_int_equal(destroy(host, host->pd), 0);
	assert_int_equal(destroy(other, other->pd), 0);
	assert_refused(host, share_pd(host, shpd, SHARE_KEY), EINVAL, DEVICE, "handle");

	/* Not even when new PDs are shared under the same key. */
	for (int i = 0; i < 4; i++) {
		maker->pd = add_pd(maker);
		publish(maker);
		assert_int_equal(share_pd(host, shpd, SHARE_KEY), EINVAL);
	}
}

static void handle_is_stale_once_every_holder_has_been_killed(struct pair *p)
{
	struct ibv_shpd shpd = publish(p->b.host);

	assert_int_equal(share_pd(p->spares[0], shpd, SHARE_KEY), 0);
	kill_host(p->b.host);
	kill_host(p->spares[0]);
	assert_refused(p->a.host, share_pd(p->a.host, shpd, SHARE_KEY), EINVAL, DEVICE, "handle");
}

static void wrong_key_is_refused(struct pair *p)
{
	struct ibv_shpd shpd = publish(p->b.host);

	for (int bit = 0; bit < 64; bit += 9)
		assert_refused(p->a.host, share_pd(p->a.host, shpd, SHARE_KEY ^ UINT64_C(1) << bit),
			       EINVAL, DEVICE, "key");
	assert_int_equal(share_pd(p->a.host, shpd, SHARE_KEY), 0);
}

/* A handle has no stated form, so the neighbours of a real one stand for the unshared PDs. */
static void pd_that_was_never_shared_is_refused(struct pair *p)
{
	struct host *host = p->a.host;
	uint32_t real = publish(p->b.host).handle;
	const uint32_t handles[] = { host->pd->handle, real - 1, real + 1, UINT32_MAX };

	add_pd(p->b.host);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(handles); i++)
		if (handles[i / 2] != real)
			assert_refused(host,
				       share_pd(host, (struct ibv_shpd){ handles[i / 2] },
						i % 2 ? SHARE_KEY : 0),
				       EINVAL, DEVICE, "handle|shared");
}

static void pd_is_made_shareable_once(struct pair *p)
{
	struct ibv_shpd shpd = publish(p->b.host), again;

	assert_refused(p->b.host, alloc_shpd(p->b.host, &again), EINVAL, DEVICE, "already");
	assert_int_equal(share_pd(p->a.host, shpd, SHARE_KEY), 0);
	assert_refused(p->a.host, alloc_shpd(p->a.host, &again), EINVAL, DEVICE, "already");
}

static void pd_is_shared_on_its_own_device_only(struct pair *p)
{
	struct host *elsewhere = add_host(p, false, "mlx4_1");

	assert_refused(elsewhere, share_pd(elsewhere, publish(p->b.host), SHARE_KEY), EINVAL,
		       DEVICE, "device");
}

static void mainline_dialect_points_to_importing(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_shpd shpd = { 0 };

	assert_refused(host, alloc_shpd(host, &shpd), EOPNOTSUPP, LIBRARY, "ibv_import_pd");
	assert_refused(host, share_pd(host, shpd, SHARE_KEY), EOPNOTSUPP, LIBRARY, "ibv_import_pd");
}

#define APART PROCESSES, .unconnected = true

static const struct test tests[] = {
	TEST(each_instance_is_freed_alone_and_the_last_makes_the_handle_stale, RC | APART,
	     .spares = 2),
	TEST(handle_is_stale_once_every_holder_has_been_killed, RC | APART, .spares = 1),
	TEST(wrong_key_is_refused, RC | APART),
	TEST(pd_that_was_never_shared_is_refused, RC | APART),
	TEST(pd_is_made_shareable_once, RC | APART),
	TEST(pd_is_shared_on_its_own_device_only, RC | APART),
};

static const struct test mainline_tests[] = {
	TEST(mainline_dialect_points_to_importing, ONCE, .unconnected = true),
};

const struct group shared_handle_group = GROUP("shared-handles", tests);
const struct group mainline_group = GROUP("mainline", mainline_tests);
