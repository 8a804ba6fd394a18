/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The connection manager: finds the device and route for an IP address, and connects QPs over it.
 *
 * A call that returns an int gives 0, or -1 with errno. One that returns a pointer fails with NULL
 * and errno. After a failure, verbena_why() in <infiniband/verbena.h> has the reason.
 *
 * A call marked "Event:" only starts its work, whose outcome arrives on the id's channel. On a
 * synchronous id it waits for that event, and leaves it in id->event until the next such call.
 */
#ifndef RDMA_CMA_H
#define RDMA_CMA_H

#include <netinet/in.h>
#include <sys/socket.h>

#include <infiniband/sa.h>
#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

enum rdma_port_space {
	RDMA_PS_IPOIB = 0x0002, /* datagrams, in the multicast groups and Q_Key of IPoIB */
	RDMA_PS_TCP = 0x0106,	/* connections */
	RDMA_PS_UDP = 0x0111,	/* datagrams */
	RDMA_PS_IB = 0x013f	/* either, on InfiniBand and RoCE */
};

/* How port spaces and ports map to InfiniBand service IDs. */
#define RDMA_IB_IP_PORT_MASK 0xffffULL
#define RDMA_IB_IP_PS_MASK 0xffffffffffff0000ULL
#define RDMA_IB_IP_PS_TCP 0x01060000ULL
#define RDMA_IB_IP_PS_UDP 0x01110000ULL
#define RDMA_IB_PS_IB 0x013f0000ULL

/* The Q_Key of every QP and multicast group in RDMA_PS_UDP. */
#define RDMA_UDP_QKEY 0x01234567

struct rdma_ib_addr {
	union ibv_gid sgid;
	union ibv_gid dgid;
	__be16 pkey;
};

struct rdma_addr {
	__extension__ union {
		struct sockaddr src_addr;
		struct sockaddr_in src_sin;
		struct sockaddr_in6 src_sin6;
		struct sockaddr_storage src_storage;
	};
	__extension__ union {
		struct sockaddr dst_addr;
		struct sockaddr_in dst_sin;
		struct sockaddr_in6 dst_sin6;
		struct sockaddr_storage dst_storage;
	};
	union {
		struct rdma_ib_addr ibaddr;
	} addr;
};

struct rdma_route {
	struct rdma_addr addr;
	struct ibv_sa_path_rec *path_rec;
	int num_paths;
};

/* The descriptor is readable while an event waits. It may be made O_NONBLOCK. */
struct rdma_event_channel {
	int fd;
};

/* The counterpart of a socket. */
struct rdma_cm_id {
	struct ibv_context *verbs; /* NULL until an address selects a device */
	struct rdma_event_channel *channel;
	void *context; /* the caller's */
	struct ibv_qp *qp;
	struct rdma_route route;
	enum rdma_port_space ps;
	uint8_t port_num;
	struct rdma_cm_event *event; /* of a synchronous id's last call */

	/* Set only where the library made the CQ. */
	struct ibv_comp_channel *send_cq_channel;
	struct ibv_cq *send_cq;
	struct ibv_comp_channel *recv_cq_channel;
	struct ibv_cq *recv_cq;

	struct ibv_srq *srq;
	struct ibv_pd *pd; /* the device's default, until a QP or SRQ is made on another */
	enum ibv_qp_type qp_type;
};

/* In place of a number: as many as the device and the peer allow. */
enum {
	RDMA_MAX_RESP_RES = 0xff,
	RDMA_MAX_INIT_DEPTH = 0xff
};

struct rdma_conn_param {
	const void *private_data;
	uint8_t private_data_len;
	uint8_t responder_resources; /* reads and atomics that this side serves at once */
	uint8_t initiator_depth;     /* reads and atomics that this side has outstanding */
	uint8_t flow_control;
	uint8_t retry_count; /* the active side's holds for both */
	uint8_t rnr_retry_count;

	/* Read only if the id has no QP of its own. */
	uint8_t srq;
	uint32_t qp_num;
};

/* Where to send datagrams for a service or a multicast group. */
struct rdma_ud_param {
	const void *private_data;
	uint8_t private_data_len;
	struct ibv_ah_attr ah_attr;
	uint32_t qp_num;
	uint32_t qkey;
};

enum rdma_cm_event_type {
	RDMA_CM_EVENT_ADDR_RESOLVED,
	RDMA_CM_EVENT_ADDR_ERROR,
	RDMA_CM_EVENT_ROUTE_RESOLVED,
	RDMA_CM_EVENT_ROUTE_ERROR,
	RDMA_CM_EVENT_CONNECT_REQUEST,
	RDMA_CM_EVENT_CONNECT_RESPONSE, /* only for an id with no QP: see rdma_establish() */
	RDMA_CM_EVENT_CONNECT_ERROR,
	RDMA_CM_EVENT_UNREACHABLE,
	RDMA_CM_EVENT_REJECTED,
	RDMA_CM_EVENT_ESTABLISHED,
	RDMA_CM_EVENT_DISCONNECTED,
	RDMA_CM_EVENT_DEVICE_REMOVAL, /* the id can only be destroyed */
	RDMA_CM_EVENT_MULTICAST_JOIN,
	RDMA_CM_EVENT_MULTICAST_ERROR,
	RDMA_CM_EVENT_ADDR_CHANGE,
	RDMA_CM_EVENT_TIMEWAIT_EXIT, /* the QP may be used for another connection */
	RDMA_CM_EVENT_ADDRINFO_RESOLVED,
	RDMA_CM_EVENT_ADDRINFO_ERROR,
	RDMA_CM_EVENT_USER,
	RDMA_CM_EVENT_INTERNAL
};

/* It and its private data live until rdma_ack_cm_event(). */
struct rdma_cm_event {
	struct rdma_cm_id *id;	      /* for CONNECT_REQUEST, a new one */
	struct rdma_cm_id *listen_id; /* for CONNECT_REQUEST */
	enum rdma_cm_event_type event;
	int status; /* 0, a negative errno, or the transport's positive code */
	union {
		struct rdma_conn_param conn;
		struct rdma_ud_param ud;
		uint64_t arg; /* from rdma_write_cm_event() */
	} param;
};

/* For ai_flags. */
#define RAI_PASSIVE 0x01     /* the address is to listen on */
#define RAI_NUMERICHOST 0x02 /* the node is no name to look up */
#define RAI_NOROUTE 0x04     /* leave ai_route empty */
#define RAI_FAMILY 0x08	     /* read the node as an address of ai_family */
#define RAI_SA 0x10	     /* rdma_resolve_addrinfo(): ask the subnet administrator */
#define RAI_DNS 0x20	     /* rdma_resolve_addrinfo(): ask the host's resolver */

struct rdma_addrinfo {
	int ai_flags;
	int ai_family;
	int ai_qp_type;
	int ai_port_space;
	socklen_t ai_src_len;
	socklen_t ai_dst_len;
	struct sockaddr *ai_src_addr;
	struct sockaddr *ai_dst_addr;
	char *ai_src_canonname;
	char *ai_dst_canonname;
	size_t ai_route_len;
	void *ai_route; /* an array of struct ibv_path_data */
	size_t ai_connect_len;
	void *ai_connect; /* sent in front of the private data of rdma_connect() */
	struct rdma_addrinfo *ai_next;
};

enum rdma_cm_join_mc_attr_mask {
	RDMA_CM_JOIN_MC_ATTR_ADDRESS = 1 << 0,
	RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS = 1 << 1,
	RDMA_CM_JOIN_MC_ATTR_RESERVED = 1 << 2
};

enum rdma_cm_mc_join_flags {
	RDMA_MC_JOIN_FLAG_FULLMEMBER,
	RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER,
	RDMA_MC_JOIN_FLAG_RESERVED
};

struct rdma_cm_join_mc_attr_ex {
	uint32_t comp_mask;
	uint32_t join_flags;
	struct sockaddr *addr;
};

/* The levels of rdma_set_option(), and the options of each. */
enum {
	RDMA_OPTION_ID,
	RDMA_OPTION_IB
};

enum {
	RDMA_OPTION_ID_TOS,	   /* uint8_t */
	RDMA_OPTION_ID_REUSEADDR,  /* int, like SO_REUSEADDR */
	RDMA_OPTION_ID_AFONLY,	   /* int, like IPV6_V6ONLY */
	RDMA_OPTION_ID_ACK_TIMEOUT /* uint8_t, the QP's timeout attribute */
};

enum {
	RDMA_OPTION_IB_PATH = 1 /* struct ibv_path_data[], in place of rdma_resolve_route() */
};

/* Channels and events */

struct rdma_event_channel *rdma_create_event_channel(void);

/* Destroy its ids first. */
void rdma_destroy_event_channel(struct rdma_event_channel *channel);

/* Waits for an event, unless the channel is O_NONBLOCK. A cancellation point. */
int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event);
int rdma_ack_cm_event(struct rdma_cm_event *event);

/* Queues an RDMA_CM_EVENT_USER for @id. */
int rdma_write_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type event, int status,
			uint64_t arg);
const char *rdma_event_str(enum rdma_cm_event_type event);

/* Ids */

/* With no channel the id is synchronous. */
int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
		   enum rdma_port_space ps);

/* Waits until every event that was read for @id is acknowledged. Destroy its QP first. */
int rdma_destroy_id(struct rdma_cm_id *id);

/* Moves @id and its unread events, and waits likewise. With no channel it becomes synchronous. */
int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel);
int rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen);

/* The contexts that ids use, ending with NULL. They stay open at least until the list is freed. */
struct ibv_context **rdma_get_devices(int *num_devices);
void rdma_free_devices(struct ibv_context **list);

/* Addresses */

/* Gives 0, an EAI_ code of getaddrinfo(), or -1 with errno. */
int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
		     struct rdma_addrinfo **res);
void rdma_freeaddrinfo(struct rdma_addrinfo *res);

/* Event: ADDRINFO_RESOLVED, after which rdma_query_addrinfo() gives a list to free. */
int rdma_resolve_addrinfo(struct rdma_cm_id *id, const char *node, const char *service,
			  const struct rdma_addrinfo *hints);
int rdma_query_addrinfo(struct rdma_cm_id *id, struct rdma_addrinfo **info);

/* Port 0 picks a free port. A wildcard address selects no device. */
int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr);

/* Event: ADDR_RESOLVED, and the id has its device. @src_addr may be NULL. */
int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
		      int timeout_ms);

/* Event: ROUTE_RESOLVED, and the id can connect. */
int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms);

__be16 rdma_get_src_port(struct rdma_cm_id *id);
__be16 rdma_get_dst_port(struct rdma_cm_id *id);

static inline struct sockaddr *rdma_get_local_addr(struct rdma_cm_id *id)
{
	return &id->route.addr.src_addr;
}

static inline struct sockaddr *rdma_get_peer_addr(struct rdma_cm_id *id)
{
	return &id->route.addr.dst_addr;
}

/* QPs */

/*
 * Makes id->qp, ready for receives to be posted, and takes it through its later states. With no PD
 * it is on the device's default one. A direction that has a depth and no CQ gets one in the id.
 */
int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr);
int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr);
void rdma_destroy_qp(struct rdma_cm_id *id);

/* For a QP that the caller manages: the attributes that take it to qp_attr->qp_state. */
int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask);

/* Connections */

/* Each request is a CONNECT_REQUEST. A backlog of 0 is the largest allowed. */
int rdma_listen(struct rdma_cm_id *id, int backlog);

/* Event: ESTABLISHED. For datagrams it looks up the QP of the remote service. */
int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param);

/* Answers CONNECT_RESPONSE, once the caller has moved its own QP to RTS. */
int rdma_establish(struct rdma_cm_id *id);

/* Event: ESTABLISHED, except for datagrams. */
int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param);
int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len);

/* Passes on IBV_EVENT_COMM_EST: data has arrived, so the connection is established. */
int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event);

/* Event: DISCONNECTED. Both sides call it, and it flushes the caller's QP. */
int rdma_disconnect(struct rdma_cm_id *id);

/* Enhanced connection establishment, for a QP that the caller manages. */
int rdma_set_local_ece(struct rdma_cm_id *id, struct ibv_ece *ece);
int rdma_get_remote_ece(struct rdma_cm_id *id, struct ibv_ece *ece);
int rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len);

/* Endpoints */

/*
 * Makes a synchronous id. An active one is ready to connect, with a QP if there are attributes. A
 * passive one is ready to listen, and each id from rdma_get_request() gets such a QP.
 */
int rdma_create_ep(struct rdma_cm_id **id, struct rdma_addrinfo *res, struct ibv_pd *pd,
		   struct ibv_qp_init_attr *qp_init_attr);

/* Destroys the id with its QP and SRQ. */
void rdma_destroy_ep(struct rdma_cm_id *id);

/* Waits on a synchronous listener. The request is in the new id's event member. */
int rdma_get_request(struct rdma_cm_id *listen, struct rdma_cm_id **id);

/* Multicast */

/* Event: MULTICAST_JOIN, with @context as its private data, and id->qp is attached. */
int rdma_join_multicast(struct rdma_cm_id *id, struct sockaddr *addr, void *context);
int rdma_join_multicast_ex(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *mc_join_attr,
			   void *context);
int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *addr);

#ifdef __cplusplus
}
#endif

#endif
