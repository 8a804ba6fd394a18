/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rsetsockopt(), rgetsockopt() and rfcntl(), and the administrator's defaults. */
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "librdmacm/rsocket/service.h"
#include "librdmacm/rsocket/wait.h"
#include "librdmacm/rsocket/wire.h"
#include "util/number.h"

#define CONFIGURATION "/etc/rdma/rsocket/"
#define MIN_BUFFER 4096
#define MAX_BUFFER (64 << 20)
#define MAX_QUEUE_SIZE 16384
#define MAX_INLINE 1024
#define MAX_KEEP_SECONDS 32767
#define MAX_ROUTE_SIZE 1024
#define US_PER_S 1000000

enum rule {
	RULE_FLAG,  /* any value but 0 is 1 */
	RULE_RANGE, /* a value outside the range is refused */
	RULE_SIZE,  /* moved into the range; fixed once the queues exist */
	RULE_TIME,
	RULE_LINGER,
};

struct option {
	int level, name;
	const char *label;
	size_t offset, size;
	enum rule rule;
	int least, most;
	const char *file; /* of its default */
};

#define NAMED(name) name, #name
#define FIELD(name) offsetof(struct sock_options, name), sizeof(((struct sock_options *)0)->name)

static const struct option options[] = {
	{ SOL_SOCKET, NAMED(SO_SNDBUF), FIELD(send_buffer), RULE_SIZE, MIN_BUFFER, MAX_BUFFER,
	  CONFIGURATION "wmem_default" },
	{ SOL_SOCKET, NAMED(SO_RCVBUF), FIELD(receive_buffer), RULE_SIZE, MIN_BUFFER, MAX_BUFFER,
	  CONFIGURATION "mem_default" },
	{ SOL_RDMA, NAMED(RDMA_SQSIZE), FIELD(send_queue), RULE_SIZE, MIN_QUEUE_SIZE,
	  MAX_QUEUE_SIZE, CONFIGURATION "sqsize_default" },
	{ SOL_RDMA, NAMED(RDMA_RQSIZE), FIELD(receive_queue), RULE_SIZE, MIN_QUEUE_SIZE,
	  MAX_QUEUE_SIZE, CONFIGURATION "rqsize_default" },
	{ SOL_RDMA, NAMED(RDMA_INLINE), FIELD(inline_size), RULE_SIZE, 0, MAX_INLINE,
	  CONFIGURATION "inline_default" },
	{ SOL_RDMA, NAMED(RDMA_IOMAPSIZE), FIELD(iomap_size), RULE_SIZE, 0, MAX_IOMAP_SIZE,
	  CONFIGURATION "iomap_size" },
	{ SOL_SOCKET, NAMED(SO_REUSEADDR), FIELD(reuse_address), .rule = RULE_FLAG },
	{ SOL_SOCKET, NAMED(SO_KEEPALIVE), FIELD(keep_alive), .rule = RULE_FLAG },
	{ SOL_SOCKET, NAMED(SO_OOBINLINE), FIELD(oob_inline), .rule = RULE_FLAG },
	{ SOL_SOCKET, NAMED(SO_LINGER), FIELD(linger), .rule = RULE_LINGER },
	{ SOL_SOCKET, NAMED(SO_SNDTIMEO), FIELD(send_timeout), .rule = RULE_TIME },
	{ SOL_SOCKET, NAMED(SO_RCVTIMEO), FIELD(receive_timeout), .rule = RULE_TIME },
	{ IPPROTO_IP, NAMED(IP_TOS), FIELD(tos), RULE_RANGE, 0, UINT8_MAX, NULL },
	{ IPPROTO_IPV6, NAMED(IPV6_V6ONLY), FIELD(v6_only), .rule = RULE_FLAG },
	{ IPPROTO_TCP, NAMED(TCP_NODELAY), FIELD(no_delay), .rule = RULE_FLAG },
	{ IPPROTO_TCP, NAMED(TCP_KEEPIDLE), FIELD(keep_idle), RULE_RANGE, 1, MAX_KEEP_SECONDS,
	  NULL },
	{ IPPROTO_TCP, NAMED(TCP_KEEPINTVL), FIELD(keep_interval), RULE_RANGE, 1, MAX_KEEP_SECONDS,
	  NULL },
	{ IPPROTO_TCP, NAMED(TCP_KEEPCNT), FIELD(keep_count), RULE_RANGE, 1, INT8_MAX, NULL },
};

static struct sock_options defaults = {
	.send_buffer = 128 << 10,
	.receive_buffer = 128 << 10,
	.send_queue = 384,
	.receive_queue = 384,
	.inline_size = 64,
	.keep_idle = 7200,
	.keep_interval = 75,
	.keep_count = 9,
};
static int spin_us = 10;

static void *field_of(struct sock_options *values, const struct option *option)
{
	return (char *)values + option->offset;
}

static void read_default(const char *path, int least, int most, int *value)
{
	FILE *file = fopen(path, "re");
	unsigned long long number;
	char text[32];

	if (!file)
		return;
	if (fscanf(file, "%31s", text) == 1 && parse_number(text, 10, 0, INT_MAX, &number))
		*value = min(max((int)number, least), most);
	fclose(file);
}

static void read_defaults(void)
{
	for (const struct option *option = options; option < options + ARRAY_SIZE(options);
	     option++)
		if (option->file)
			read_default(option->file, option->least, option->most,
				     field_of(&defaults, option));
	read_default(CONFIGURATION "polling_time", 0, US_PER_S, &spin_us);
	read_default("/proc/sys/net/ipv4/tcp_keepalive_time", 1, MAX_KEEP_SECONDS,
		     &defaults.keep_idle);
	read_default("/proc/sys/net/ipv6/bindv6only", 0, 1, &defaults.v6_only);
}

const struct sock_options *sock_default_options(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_defaults);
	return &defaults;
}

uint64_t sock_spin_ns(void)
{
	sock_default_options();
	return spin_us * NS_PER_US;
}

static const struct option *find_option(int level, int name)
{
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].level == level && options[i].name == name)
			return &options[i];
	return NULL;
}

static int no_such_option(int level, int name)
{
	return refuse(ENOPROTOOPT, "rsockets have no option %d at level %d", name, level);
}

union option_value {
	int number;
	struct timeval time;
	struct linger linger;
};

static int apply_rule(const struct option *option, union option_value *value)
{
	switch (option->rule) {
	case RULE_FLAG:
		value->number = !!value->number;
		return 0;
	case RULE_RANGE:
		if (value->number < option->least || value->number > option->most)
			return refuse(EINVAL, "%s is %d; it must be %d to %d", option->label,
				      value->number, option->least, option->most);
		return 0;
	case RULE_SIZE:
		if (value->number < 0)
			return refuse(EINVAL, "%s is %d; it cannot be negative", option->label,
				      value->number);
		value->number = min(max(value->number, option->least), option->most);
		return 0;
	case RULE_TIME:
		if (value->time.tv_sec < 0 || value->time.tv_usec < 0 ||
		    value->time.tv_usec >= US_PER_S)
			return refuse(EDOM, "%s is %ld s and %ld us, which is no time-out",
				      option->label, value->time.tv_sec, value->time.tv_usec);
		return 0;
	default:
		return 0;
	}
}

static bool sizes_are_fixed(const struct sock *sock)
{
	return sock_is_stream(sock) &&
	       (sock->state == SOCK_CONNECTING || sock->state == SOCK_CONNECTED);
}

static int set_route(struct sock *sock, const void *value, socklen_t length)
{
	void *route;

	if (!length || length > MAX_ROUTE_SIZE || length % sizeof(struct ibv_path_data))
		return refuse(EINVAL, "RDMA_ROUTE has %u bytes; give records of %zu, %d at most",
			      length, sizeof(struct ibv_path_data), MAX_ROUTE_SIZE);
	route = malloc(length);
	if (!route)
		return refuse(ENOMEM, "no memory for the route");
	free(sock->route);
	sock->route = memcpy(route, value, length);
	sock->route_size = length;
	return 0;
}

static int set_option(struct sock *sock, int level, int name, const void *given, socklen_t length)
{
	const struct option *option = find_option(level, name);
	bool udp = !sock_is_stream(sock) && level != SOL_RDMA;
	union option_value value;
	int ret;

	if (!given)
		return refuse(EFAULT, "the option's value is NULL");
	if (level == SOL_RDMA && sizes_are_fixed(sock))
		return refuse(EINVAL, "SOL_RDMA options must be set before connecting");
	if (level == SOL_RDMA && name == RDMA_ROUTE)
		return set_route(sock, given, length);
	if (udp && setsockopt(sock->fd, level, name, given, length))
		return sock_call_failed("setsockopt");
	if (!option)
		return udp ? 0 : no_such_option(level, name);
	if (length < option->size)
		return refuse(EINVAL, "%s has %u bytes; it needs %zu", option->label, length,
			      option->size);
	memcpy(&value, given, option->size);
	ret = apply_rule(option, &value);
	/* Programs set buffer sizes on accepted sockets too, and TCP takes them as a hint. */
	if (ret || (option->rule == RULE_SIZE && sizes_are_fixed(sock)))
		return ret;
	memcpy(field_of(&sock->options, option), &value, option->size);
	if ((level == SOL_SOCKET && name == SO_KEEPALIVE) ||
	    (level == IPPROTO_TCP && name == TCP_KEEPIDLE))
		service_schedule_probe(sock);
	return 0;
}

int rsetsockopt(int fd, int level, int name, const void *value, socklen_t length)
{
	struct sock *sock;
	int ret = sock_enter(fd, &sock);

	return (int)(ret ? as_minus_one(ret) :
			   sock_leave(sock, set_option(sock, level, name, value, length)));
}

static int give(void *to, socklen_t *length, const void *value, size_t size)
{
	*length = min(*length, size);
	if (*length)
		memcpy(to, value, *length);
	return 0;
}

static int get_option(struct sock *sock, int level, int name, void *value, socklen_t *length)
{
	const struct option *option = find_option(level, name);
	bool in_socket = level == SOL_SOCKET;

	if (!value || !length)
		return refuse(EFAULT, "the option's value or length is NULL");
	if (option)
		return give(value, length, field_of(&sock->options, option), option->size);
	if (in_socket && name == SO_ERROR) {
		sock->ops->progress(sock);
		return give(value, length, &(int){ -sock_take_error(sock) }, sizeof(int));
	}
	if (in_socket && name == SO_ACCEPTCONN)
		return give(value, length, &(int){ sock->state == SOCK_LISTENING }, sizeof(int));
	if (level == IPPROTO_TCP && name == TCP_MAXSEG && sock_is_stream(sock))
		return give(value, length, &(int){ MAX_DATA_MESSAGE }, sizeof(int));
	if (level == SOL_RDMA && name == RDMA_ROUTE)
		return give(value, length, sock->route, sock->route_size);
	if (sock_is_stream(sock) &&
	    !(in_socket && (name == SO_TYPE || name == SO_DOMAIN || name == SO_PROTOCOL)))
		return no_such_option(level, name);
	return getsockopt(sock->fd, level, name, value, length) ? sock_call_failed("getsockopt") :
								  0;
}

int rgetsockopt(int fd, int level, int name, void *value, socklen_t *length)
{
	struct sock *sock;
	int ret = sock_enter(fd, &sock);

	return (int)(ret ? as_minus_one(ret) :
			   sock_leave(sock, get_option(sock, level, name, value, length)));
}

static int control(struct sock *sock, int command, int flags)
{
	int ret;

	if (command != F_GETFL && command != F_SETFL && command != F_GETFD && command != F_SETFD)
		return refuse(EINVAL, "rsockets have no fcntl command %d", command);
	if (command == F_SETFL && (flags & O_ASYNC))
		return refuse(EINVAL, "rsockets cannot raise SIGIO");
	ret = fcntl(sock->fd, command, flags);
	if (ret < 0)
		return sock_call_failed("fcntl");
	if (command == F_SETFL)
		sock->nonblocking = flags & O_NONBLOCK;
	return ret;
}

int rfcntl(int fd, int command, ...)
{
	struct sock *sock;
	va_list arguments;
	int flags, ret;

	va_start(arguments, command);
	flags = command == F_SETFL || command == F_SETFD ? va_arg(arguments, int) : 0;
	va_end(arguments);
	ret = sock_enter(fd, &sock);
	return (int)(ret ? as_minus_one(ret) : sock_leave(sock, control(sock, command, flags)));
}
