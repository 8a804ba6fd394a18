/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The functions that the fuzzers' build puts in place of some that the device calls. */
#include "tests/robustness/fuzz/isolation.h"

#include <fcntl.h>
#include <sanitizer/asan_interface.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libibverbs/layer.h"
#include "softhca/driver/heap.h"
#include "softhca/driver/mapping.h"
#include "softhca/engine/peer.h"
#include "softhca/engine/thread.h"
#include "softhca/fabric/mailbox.h"
#include "softhca/fabric/storage.h"
#include "softhca/fabric/window.h"

#define LARGEST_QUEUE (1024 * 1024)

/* For each --wrap in Makefile.inc. */
#define WRAPPED(function) __typeof__(function) __wrap_##function, __real_##function
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
WRAPPED(engine_thread_start);
WRAPPED(engine_thread_stop);
WRAPPED(storage_lock);
WRAPPED(link_copy_in);
WRAPPED(link_copy_out);
WRAPPED(window_read);
WRAPPED(window_write);
WRAPPED(mapping_check);
WRAPPED(mapping_check_queue);
WRAPPED(heap_take_buffer);

bool copies_fault;
struct iovec assistable, mappable;

static uint64_t now;
static bool on_ethernet;
static struct fabric *fabric;

/* Makefile.inc renames it, so the C library's stays as it is for libFuzzer. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	now += MICROSECOND;
	*time = (struct timespec){ (time_t)(now / SECOND), (long)(now % SECOND) };
	return 0;
}

/* Steps take the thread's place. */
int __wrap_engine_thread_start(struct engine *engine)
{
	static struct ports ports[2];

	if (!fabric)
		require(!ports_init(&ports[0], false) && !ports_init(&ports[1], true));
	fabric = engine->fabric;
	fabric->ports = ports[on_ethernet];
	fabric->show_counters = NULL;
	atomic_store(&fabric->self->life, getpid());
	return 0;
}

void __wrap_engine_thread_stop(struct engine *engine)
{
}

/* No library stands above the device here. */
void verbena_layer_attach(struct ibv_context *context, enum verbena_layer_slot slot,
			  struct verbena_layer *layer, const struct verbs_context_ops *wrappers)
{
	abort();
}

/* A POSIX lock would not keep two members of one process apart. */
bool __wrap_storage_lock(int fd, off_t byte, short type)
{
	unsigned int slot = byte - LOCK_BYTE_MEMBER(0);

	if (byte == LOCK_BYTE_USERS)
		return __real_storage_lock(fd, byte, type);
	return type == F_UNLCK || !fabric || slot >= fabric_member_slots(fabric) ||
	       !member_shows_life(fabric_member(fabric, slot));
}

/* ASan does not see what the kernel copies. */
static bool may_copy(const struct iovec *spans, int count)
{
	for (int i = 0; i < count; i++)
		require(!__asan_region_is_poisoned(spans[i].iov_base, spans[i].iov_len));
	return !copies_fault;
}

static bool may_use_payload(const struct link *link, const void *payload, size_t length)
{
	require((size_t)((const char *)payload - (char *)link->shared) + length <=
		sizeof(*link->shared));
	return true;
}

bool __wrap_link_copy_in(const struct link *link, void *payload, const struct iovec *spans,
			 int count, size_t length)
{
	return may_use_payload(link, payload, length) && may_copy(spans, count) &&
	       __real_link_copy_in(link, payload, spans, count, length);
}

bool __wrap_link_copy_out(const struct link *link, const void *payload, const struct iovec *spans,
			  int count, size_t length)
{
	return may_use_payload(link, payload, length) && may_copy(spans, count) &&
	       __real_link_copy_out(link, payload, spans, count, length);
}

static bool contains(const struct iovec *range, uint64_t start, uint64_t length)
{
	return length <= range->iov_len &&
	       start - ptr_to_u64(range->iov_base) <= range->iov_len - length;
}

static bool may_copy_directly(const struct link *link, const struct iovec *local, int count)
{
	const struct window *window = &link->fabric->self->window;

	return may_copy(local, count) &&
	       (window->key != WINDOW_NONE ||
		contains(&assistable, ptr_to_u64(window->range.iov_base), window->range.iov_len)) &&
	       may_copy(&window->range, 1);
}

ssize_t __wrap_window_read(const struct link *link, const struct iovec *to, int count)
{
	return may_copy_directly(link, to, count) ? __real_window_read(link, to, count) : -EFAULT;
}

ssize_t __wrap_window_write(const struct link *link, const struct iovec *from, int count)
{
	return may_copy_directly(link, from, count) ? __real_window_write(link, from, count) :
						      -EFAULT;
}

/* The device rightly writes wherever a command tells it to, the fuzzer's own memory included. */
static int confine(uint64_t start, uint64_t length)
{
	return contains(&mappable, start, length) ? 0 : refuse(EFAULT, "outside the arena");
}

int __wrap_mapping_check(const char *what, uint64_t start, uint64_t length, bool writable)
{
	int err = length <= LARGEST_QUEUE ? confine(start, length) : 0;

	err = err ? err : __real_mapping_check(what, start, length, writable);
	return err ? err : confine(start, length);
}

int __wrap_mapping_check_queue(uint64_t buffer, uint64_t size, uint64_t record,
			       uint64_t record_size)
{
	int err = confine(buffer, size);

	if (!err && record_size)
		err = confine(record, record_size);
	return err ? err : __real_mapping_check_queue(buffer, size, record, record_size);
}

int __wrap_heap_take_buffer(struct heap *heap, size_t size, struct block *block)
{
	return size > LARGEST_QUEUE ? refuse(ENOMEM, "too slow to fill") :
				      __real_heap_take_buffer(heap, size, block);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void isolation_begin(bool ethernet)
{
	now = SECOND;
	on_ethernet = ethernet;
	copies_fault = false;
}

void isolation_end(void)
{
	off_t kept = offsetof(struct fabric_shared, header.members_ready);
	struct stat file;

	require(!fstat(fabric->fd, &file));
	storage_release(fabric->fd, kept, file.st_size - kept);
	fabric->free_common_hint = 0;
}

void isolation_tick(struct engine *engine, uint64_t delay)
{
	now += delay;
	engine_enter(engine);
	engine->in_thread = true;
	engine_progress(engine);
	engine_watch(engine, now, 1);
	peers_keep_house(engine, now);
	if (engine->mailbox)
		engine->mailbox->tick(engine->mailbox, now);
	engine->in_thread = false;
	engine_leave(engine);
}
