/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Joins a chain of command buffers into one ioctl, and hands each link its results. */
#include "libibverbs/cmd/chain.h"
#include "libibverbs/backend.h"
#include "libibverbs/cmd/command.h"
#include "libibverbs/cmd/explain.h"
#include "util/memcheck.h"

static size_t attr_count(const struct ibv_command_buffer *link)
{
	return link->next_attr - link->hdr.attrs;
}

unsigned int __ioctl_final_num_attrs(unsigned int num_attrs, struct ibv_command_buffer *link)
{
	for (; link; link = link->next)
		num_attrs += attr_count(link);
	return num_attrs;
}

static int check_chain(struct ibv_command_buffer *head, const char *name)
{
	size_t count = __ioctl_final_num_attrs(0, head);
	size_t room = head->last_attr - head->hdr.attrs;

	for (const struct ibv_command_buffer *link = head; link; link = link->next)
		if (link->buffer_error)
			return refuse(EINVAL, "%s has an attribute of over %u bytes", name,
				      UINT16_MAX);

	room = min(room, (UINT16_MAX - sizeof(head->hdr)) / sizeof(head->hdr.attrs[0]));
	if (count > room)
		return refuse(EINVAL, "%s has %zu attributes; there is room for %zu", name, count,
			      room);
	return 0;
}

/* The driver data that @link holds by pointer, if any. */
static struct ib_uverbs_attr *driver_input(struct ibv_command_buffer *link)
{
	if (link->uhw_in_idx == VERBS_NO_UHW || link->uhw_in_idx >= attr_count(link))
		return NULL;
	return &link->hdr.attrs[link->uhw_in_idx];
}

/* Leaves the head's next_attr alone, so that it still marks the end of the head's own part. */
static void join(struct ibv_command_buffer *head, uint32_t driver_id)
{
	struct ib_uverbs_attr *to = head->hdr.attrs;

	for (struct ibv_command_buffer *link = head; link; link = link->next) {
		const struct ib_uverbs_attr *input = driver_input(link);

		if (link != head)
			memcpy(to, link->hdr.attrs, attr_count(link) * sizeof(*to));
		if (input)
			to[link->uhw_in_idx].data = input_word(u64_to_ptr(input->data), input->len);
		to += attr_count(link);
	}
	head->hdr.num_attrs = to - head->hdr.attrs;
	head->hdr.length = (char *)to - (char *)&head->hdr;
	head->hdr.driver_id = driver_id;
}

/* Copies back new handles and the flags that mark valid output. */
static void split(struct ibv_command_buffer *head)
{
	const struct ib_uverbs_attr *from = head->hdr.attrs;

	for (struct ibv_command_buffer *link = head; link; link = link->next) {
		const struct ib_uverbs_attr *input = driver_input(link);

		for (struct ib_uverbs_attr *to = link->hdr.attrs; to < link->next_attr;
		     to++, from++) {
			if (from->flags & UVERBS_ATTR_F_VALID_OUTPUT)
				memcheck_defined(u64_to_ptr(from->data), from->len);
			if (link != head && to != input)
				*to = *from;
		}
	}
}

int chain_run(struct ibv_context *context, struct ibv_command_buffer *head, const char *name)
{
	const struct verbena_backend *backend;
	struct ib_uverbs_attr *input = driver_input(head);
	uint64_t input_address = input ? input->data : 0;
	int err;

	err = check_chain(head, name);
	if (!err)
		err = verbena_get_backend(&backend);
	if (err)
		return err;

	join(head, cmd_state_of(context)->driver_id);
	err = backend->ioctl(context->cmd_fd, &head->hdr);
	/* Also after a failure, which a driver may describe in an output attribute. */
	split(head);
	if (input)
		input->data = input_address; /* so that the buffer can be run again */

	if (err && backend->bare_errors && !is_missing_method(err))
		explain_errno(name, -err);
	return err;
}

int execute_ioctl(struct ibv_context *context, struct ibv_command_buffer *cmd)
{
	int err = chain_run(context, cmd, "a provider's ioctl");

	if (is_missing_method(err))
		verbena_set_why(
			"this device lacks method %#x of object %#x, or a mandatory attribute of it",
			cmd->hdr.method_id, cmd->hdr.object_id);
	return as_errno(err);
}
