/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A backend that records the commands it is given, and the fixture and assertions that go with it.
 *
 * Expected messages are written as 32-bit words and not as the kernel's structs, so that a test
 * does not repeat the marshalling that it checks. They assume a little-endian machine.
 */
#ifndef TESTS_COMMANDS_RECORDER_H
#define TESTS_COMMANDS_RECORDER_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libibverbs/cmd/core.h"

struct words {
	const uint32_t *word;
	size_t size; /* in bytes */
};

#define WORDS(...)                                          \
	((struct words){ (const uint32_t[]){ __VA_ARGS__ }, \
			 sizeof((const uint32_t[]){ __VA_ARGS__ }) })
#define U64(value) (uint32_t)(uint64_t)(value), (uint32_t)((uint64_t)(value) >> 32)
#define ADDRESS(pointer) U64(ptr_to_u64(pointer))
/* The reply's address, which the recorder follows and then blanks. */
#define RESPONSE 0, 0
#define EX(name) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)
#define PLAIN(name) IB_USER_VERBS_CMD_##name

/* A provider's buffers, with two words of driver data each way. */
#define DRIVER_WORDS 0xd1, 0xd2
#define PROVIDER_BUFFERS(request_type, reply_type)             \
	_Alignas(8) char cmd[sizeof(struct request_type) + 8]; \
	_Alignas(8) char resp[sizeof(struct reply_type) + 8];  \
	prepare_buffers(cmd, sizeof(cmd), resp, sizeof(resp))
#define CMD (void *)cmd, sizeof(cmd)
#define RESP (void *)resp, sizeof(resp)
void prepare_buffers(char *cmd, size_t cmd_size, char *resp, size_t resp_size);

enum {
	DRIVER_ID = 2,
	CMD_FD = 40,
	ASYNC_FD = 41,
	NEW_HANDLE = 0x77
};
enum {
	PD = 0x11,
	XRCD = 0x22,
	CQ = 0x33,
	OTHER_CQ = 0x34,
	SRQ = 0x44,
	WQ = 0x55,
	QP = 0x88
};

/* A context, and objects with the handles above. */
extern struct fixture {
	struct verbs_device device;
	struct verbs_context verbs;
	struct cmd_state state;
	struct ibv_context *context;
	struct ibv_pd pd;
	struct verbs_xrcd xrcd;
	struct ibv_cq cq, other_cq;
	struct ibv_srq srq;
	struct ibv_wq wq;
	struct ibv_qp qp;
} the;

enum route {
	BY_WRITE,
	BY_INVOKE_WRITE,
	BY_METHOD
};

#define MAX_MESSAGE 40000
#define MAX_ATTRS 32

/* How the recorder behaves, and the last command that it ran. */
extern struct recorder {
	enum route best_route;	 /* the ioctls beyond it are refused as an older kernel does */
	bool lacks_invoke_write; /* as Linux 4.18, which has other methods */
	bool extended;
	int error; /* fails commands with this, once @successes_left have run */
	int successes_left;
	uint32_t unknown_command; /* gets EOPNOTSUPP */
	const char *own_reason;	  /* behave as the software device, and give this */

	unsigned int ioctls, commands; /* tried, and run */
	enum route route;
	uint32_t number;
	uint8_t message[MAX_MESSAGE]; /* the core request, then the driver's */
	size_t message_size;
	size_t reply_room; /* likewise for both */
	struct ib_uverbs_attr attrs[MAX_ATTRS];
	uint8_t inputs[MAX_ATTRS][64];
	uint16_t object, method, attr_count;
} kernel;

/* The reply to every command, core and driver data end to end. Cut to the room that there is. */
void will_reply(struct words reply);
/* For a reply whose every byte is its offset plus one. */
void will_reply_counting(void);
void will_output(uint16_t attr, struct words value);
/* Says that this long attribute of the next methods is an input, so that it is recorded. */
void will_read(uint16_t attr);

#define assert_sent(number, message, reply_room) \
	check_sent(number, message, reply_room, __FILE__, __LINE__)
void check_sent(uint32_t number, struct words message, size_t reply_room, const char *file,
		int line);

#define assert_method(object, method, attr_count) \
	check_method(UVERBS_OBJECT_##object, UVERBS_METHOD_##method, attr_count, __FILE__, __LINE__)
void check_method(uint16_t object, uint16_t method, unsigned int attr_count, const char *file,
		  int line);

#define assert_input(attr, ...) check_input(attr, WORDS(__VA_ARGS__), __FILE__, __LINE__)
void check_input(uint16_t attr, struct words value, const char *file, int line);

#define assert_object(attr, handle) check_object(attr, handle, __FILE__, __LINE__)
void check_object(uint16_t attr, uint64_t handle, const char *file, int line);

const struct ib_uverbs_attr *sent_attr(uint16_t attr);

/* @result and errno are both @error, and the reason contains @phrase. */
#define assert_failed(result, error, phrase) check_failed(result, error, phrase, __FILE__, __LINE__)
void check_failed(int result, int error, const char *phrase, const char *file, int line);

extern char reason[512];

/* Set-ups: a kernel with only write(), one with INVOKE_WRITE too, and one with every method. */
int with_write(void **state);
int with_invoke_write(void **state);
int with_methods(void **state);

#define TEST(function, setup)                                          \
	{                                                              \
#function " (" #setup ")", function, setup, NULL, NULL \
	}
/* A command is the same whichever way it travels. */
#define BOTH_WAYS(function) TEST(function, with_write), TEST(function, with_invoke_write)

#endif
