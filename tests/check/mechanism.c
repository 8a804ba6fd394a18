/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the layers share: the map of objects, injected events, and costing nothing when off. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>

#include "libibverbs/layer/plugin.h"
#include "tests/verbs/fixture/fixture.h"

#define KEYS 500

static void map_agrees_with_an_array(struct pair *p)
{
	static char values[KEYS];
	struct layer_map map = { 0 };
	void *model[KEYS] = { 0 };
	unsigned int seed = 1;

	for (int i = 0; i < 100000; i++) {
		size_t key = 1 + rand_r(&seed) % (KEYS - 1), other = 1 + rand_r(&seed) % (KEYS - 1);

		if (rand_r(&seed) % 2) {
			model[key] = &values[other % 2];
			assert_int_equal(layer_map_put(&map, key * 64, model[key]), 0);
		} else if (other % 3) {
			assert_ptr_equal(layer_map_remove(&map, key * 64), model[key]);
			model[key] = NULL;
		} else {
			layer_map_remove_value(&map, key * 64, values);
			model[key] = model[key] == values ? NULL : model[key];
		}
		assert_ptr_equal(layer_map_get(&map, other * 64), model[other]);
	}
	layer_map_free(&map);
}

static void *churn(void *map)
{
	for (int round = 0; round < 300; round++) {
		for (uintptr_t key = 2; key < KEYS; key += 2)
			layer_map_put(map, key, map);
		for (uintptr_t key = 2; key < KEYS; key += 2)
			layer_map_remove(map, key);
	}
	layer_map_put(map, KEYS, map);
	return NULL;
}

static void reader_finds_entries_while_others_come_and_go(struct pair *p)
{
	struct layer_map map = { 0 };
	pthread_t writer;
	int misses = 0;

	for (uintptr_t key = 1; key < KEYS; key++)
		assert_int_equal(layer_map_put(&map, key, u64_to_ptr(key)), 0);
	assert_int_equal(pthread_create(&writer, NULL, churn, &map), 0);
	while (!layer_map_get(&map, KEYS))
		for (uintptr_t key = 1; key < KEYS; key += 2)
			misses += layer_map_get(&map, key) != u64_to_ptr(key);
	assert_int_equal(pthread_join(writer, NULL), 0);
	assert_int_equal(misses, 0);
	layer_map_free(&map);
}

static void *inject_later(void *context)
{
	settle();
	verbena_layer_inject_event(context, IBV_EVENT_DEVICE_FATAL, 0);
	return NULL;
}

static void injected_event_wakes_a_poller_and_a_reader(struct pair *p)
{
	struct ibv_context *context = p->a.host->context;
	struct ibv_async_event event;
	pthread_t thread;

	assert_int_equal(verbena_layer_allow_injection(context), 0);
	assert_false(is_readable(context->async_fd, 0));
	assert_int_equal(verbena_layer_inject_event(context, IBV_EVENT_PORT_ERR, PORT), 0);
	assert_true(is_readable(context->async_fd, 0));
	assert_int_equal(ibv_get_async_event(context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_PORT_ERR);
	assert_int_equal(event.element.port_num, PORT);
	assert_false(is_readable(context->async_fd, 0));

	assert_int_equal(pthread_create(&thread, NULL, inject_later, context), 0);
	assert_int_equal(ibv_get_async_event(context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_DEVICE_FATAL);
	assert_int_equal(pthread_join(thread, NULL), 0);

	assert_return_code(fcntl(context->async_fd, F_SETFL, O_NONBLOCK), errno);
	assert_int_equal(ibv_get_async_event(context, &event), -1);
	assert_int_equal(errno, EAGAIN);
	assert_int_equal(verbena_layer_inject_event(context, IBV_EVENT_QP_FATAL, 0), -EINVAL);
}

static void devices_events_pass_beside_injected_ones(struct pair *p)
{
	struct ibv_srq_attr limit = { .srq_limit = 2 };

	assert_int_equal(verbena_layer_allow_injection(p->b.host->context), 0);
	post_receive(&p->b, 0, 8);
	assert_int_equal(ibv_modify_srq(p->b.srq, &limit, IBV_SRQ_LIMIT), 0);
	post_op(&p->a, IBV_WR_SEND, 0);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_receive(&p->b, IBV_WC_SUCCESS);
	assert_event(p->b.host, IBV_EVENT_SRQ_LIMIT_REACHED, p->b.srq);
}

static bool is_a_layer(const char *path)
{
	return strstr(path, "/check.so") || strstr(path, "/fault.so") || strstr(path, "/trace.so");
}

static int find_layer(struct dl_phdr_info *info, size_t size, void *unused)
{
	return is_a_layer(info->dlpi_name);
}

/* A provider may name one of the library's commands as its operation. */
static void assert_wrapped_if(bool checking, void *function)
{
	Dl_info info;

	assert_true(dladdr(function, &info));
	assert_int_equal(is_a_layer(info.dli_fname), checking);
	if (strstr(info.dli_fname, "/libibverbs.so"))
		assert_true(info.dli_sname && strstr(info.dli_sname, "ibv_cmd_"));
}

/* The suite also runs this under the checker, which shows that it would see a layer. */
static void data_path_has_a_layer_only_on_request(struct pair *p)
{
	struct ibv_context *context = p->a.host->context;
	struct ibv_cq_ex *cq =
		own(p->a.host, KIND_CQ,
		    ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){ .cqe = 8 }));
	const struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);
	const struct ibv_context_ops *ops = &context->ops;
	void *const functions[] = {
		ops->post_send,	    ops->post_recv, ops->post_srq_recv, ops->poll_cq,
		ops->req_notify_cq, cq->start_poll, cq->next_poll,	qp->wr_start,
		qp->wr_send,	    qp->wr_set_sge, qp->wr_complete,
	};
	bool checking = getenv("VERBENA_CHECK");

	assert_int_equal(dl_iterate_phdr(find_layer, NULL), checking);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		assert_wrapped_if(checking, functions[i]);
}

static const struct test tests[] = {
	TEST(data_path_has_a_layer_only_on_request, ONCE, .send_ops = IBV_QP_EX_WITH_SEND),
	TEST(map_agrees_with_an_array, ONCE),
	TEST(reader_finds_entries_while_others_come_and_go, ONCE),
	TEST(injected_event_wakes_a_poller_and_a_reader, ONCE),
	TEST(devices_events_pass_beside_injected_ones, ONCE, .srq = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
