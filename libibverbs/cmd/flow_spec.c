/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Converts the specs of a flow from the API's layout to the kernel's.
 *
 * Both start with a type and a size. In the kernel's form a filter's value is at offset 8 with its
 * mask straight after, and the kernel works out the length of both from the size.
 */
#include "libibverbs/cmd/flow_spec.h"

#define HEADER_SIZE sizeof(struct ib_uverbs_flow_spec_hdr)

static const struct filter {
	uint32_t type;
	uint32_t kernel_type;
	uint8_t spec_size; /* of the API's struct */
	uint8_t value_offset;
	uint8_t size; /* of the value, and of the mask */
	uint8_t used; /* without padding at the end */
	/* The spec's own size says how long the filter is, so that releases can add fields. */
	bool extensible;
} filters[] = {
#define FILTER(name, kernel_name, spec)                                               \
	.type = IBV_FLOW_SPEC_##name, .kernel_type = IBV_FLOW_SPEC_##kernel_name,     \
	.spec_size = sizeof(struct spec), .value_offset = offsetof(struct spec, val), \
	.size = sizeof(((struct spec *)0)->val)
	{ FILTER(ETH, ETH, ibv_flow_spec_eth), .used = 16 },
	{ FILTER(IPV4, IPV4, ibv_flow_spec_ipv4), .used = 8 },
	{ FILTER(IPV4_EXT, IPV4, ibv_flow_spec_ipv4_ext), .used = 12, .extensible = true },
	{ FILTER(IPV6, IPV6, ibv_flow_spec_ipv6), .used = 39, .extensible = true },
	{ FILTER(ESP, ESP, ibv_flow_spec_esp), .used = 8 },
	{ FILTER(TCP, TCP, ibv_flow_spec_tcp_udp), .used = 4 },
	{ FILTER(UDP, UDP, ibv_flow_spec_tcp_udp), .used = 4 },
	{ FILTER(VXLAN_TUNNEL, VXLAN_TUNNEL, ibv_flow_spec_tunnel), .used = 4, .extensible = true },
	{ FILTER(GRE, GRE, ibv_flow_spec_gre), .used = 8 },
	{ FILTER(MPLS, MPLS, ibv_flow_spec_mpls), .used = 4 },
#undef FILTER
};

/* One of the caller's specs. */
struct spec {
	const char *bytes;
	unsigned int index;
	uint32_t type;
	uint16_t size;
	bool last;
};

static int check_size(const struct spec *spec, size_t least)
{
	if (spec->size < least)
		return refuse(EINVAL, "flow spec %u, of type %#x, has size %u; it needs %zu",
			      spec->index, spec->type, spec->size, least);
	return 0;
}

/* The size of a spec with a fixed layout only leads to the next, so the last need not set it. */
static int check_step(const struct spec *spec, size_t least)
{
	return spec->last ? 0 : check_size(spec, least);
}

static int put_header(char *to, uint32_t type, size_t size)
{
	struct ib_uverbs_flow_spec_hdr header = { .type = type, .size = size };

	memcpy(to, &header, sizeof(header));
	return (int)size;
}

/* To ignore a field that a later release added would widen the match. */
static int check_unknown_fields(const struct spec *spec, const char *mask, size_t known,
				size_t size)
{
	for (size_t i = known; i < size; i++)
		if (mask[i])
			return refuse(
				EOPNOTSUPP,
				"flow spec %u, of type %#x, matches on byte %zu of its filter; only %zu are known",
				spec->index, spec->type, i, known);
	return 0;
}

static int pack_filter(char *to, const struct spec *spec, const struct filter *filter)
{
	const char *value = spec->bytes + filter->value_offset;
	size_t size = filter->size;
	int err = filter->extensible ? check_size(spec, filter->spec_size) :
				       check_step(spec, filter->spec_size);

	if (err)
		return err;
	if (filter->extensible)
		size = (spec->size - filter->value_offset) / 2;
	err = check_unknown_fields(spec, value + size, filter->size, size);
	if (err)
		return err;

	memcpy(to + HEADER_SIZE, value, filter->used);
	memcpy(to + HEADER_SIZE + filter->size, value + size, filter->used);
	return put_header(to, filter->kernel_type | (spec->type & IBV_FLOW_SPEC_INNER),
			  HEADER_SIZE + 2 * (size_t)filter->size);
}

/* Every action but a drop is one number, and a reserved word. */
static int put_action(char *to, const struct spec *spec, uint32_t argument)
{
	memcpy(to + HEADER_SIZE, &argument, sizeof(argument));
	return put_header(to, spec->type, sizeof(struct ib_uverbs_flow_spec_action_tag));
}

static int pack_tag(char *to, const struct spec *spec)
{
	struct ibv_flow_spec_action_tag tag;
	int err = check_step(spec, sizeof(tag));

	if (err)
		return err;
	memcpy(&tag, spec->bytes, sizeof(tag));
	return put_action(to, spec, tag.tag_id);
}

/* For the two specs that hold a pointer: to an action, or to counters. */
static int pack_reference(char *to, const struct spec *spec)
{
	int err = check_step(spec, sizeof(struct ibv_flow_spec_action_handle));
	void *object;

	if (err)
		return err;
	memcpy(&object, spec->bytes + offsetof(struct ibv_flow_spec_action_handle, action),
	       sizeof(object));
	if (!object)
		return refuse(EINVAL, "flow spec %u, of type %#x, points to NULL", spec->index,
			      spec->type);
	if (spec->type == IBV_FLOW_SPEC_ACTION_COUNT)
		return put_action(to, spec,
				  container_of(object, struct verbs_counters, counters)->handle);
	return put_action(to, spec, container_of(object, struct verbs_flow_action, action)->handle);
}

static int pack_spec(char *to, const struct spec *spec)
{
	int err;

	switch (spec->type) {
	case IBV_FLOW_SPEC_ACTION_TAG:
		return pack_tag(to, spec);
	case IBV_FLOW_SPEC_ACTION_HANDLE:
	case IBV_FLOW_SPEC_ACTION_COUNT:
		return pack_reference(to, spec);
	case IBV_FLOW_SPEC_ACTION_DROP:
		err = check_step(spec, sizeof(struct ibv_flow_spec_action_drop));
		return err ? err : put_header(to, spec->type, HEADER_SIZE);
	default:
		break;
	}
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++)
		if (filters[i].type == (spec->type & ~IBV_FLOW_SPEC_INNER))
			return pack_filter(to, spec, &filters[i]);
	return refuse(EINVAL, "flow spec %u has the unknown type %#x", spec->index, spec->type);
}

int pack_flow_specs(void *to, const void *specs, unsigned int count)
{
	struct spec spec = { .bytes = specs };
	int filled = 0;

	for (; spec.index < count; spec.index++, spec.bytes += spec.size) {
		int size;

		memcpy(&spec.type, spec.bytes, sizeof(spec.type));
		memcpy(&spec.size, spec.bytes + sizeof(spec.type), sizeof(spec.size));
		spec.last = spec.index + 1 == count;
		size = pack_spec((char *)to + filled, &spec);
		if (size < 0)
			return size;
		filled += size;
	}
	return filled;
}
