/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Circular intrusive lists. The node's layout is part of provider ABI 34. */
#ifndef UTIL_LIST_H
#define UTIL_LIST_H

#include "util/base.h"

/* A list is a node of its own. A node that is on no list points to itself. */
struct list_node {
	struct list_node *next;
	struct list_node *prev;
};

#define LIST_INITIALIZER(list)   \
	{                        \
		&(list), &(list) \
	}

static inline void list_init(struct list_node *node)
{
	node->next = node;
	node->prev = node;
}

static inline bool list_empty(const struct list_node *list)
{
	return list->next == list;
}

static inline bool list_linked(const struct list_node *node)
{
	return node->next != node;
}

static inline void list_append(struct list_node *list, struct list_node *node)
{
	node->next = list;
	node->prev = list->prev;
	list->prev->next = node;
	list->prev = node;
}

/* Does nothing to a node that is on no list. */
static inline void list_remove(struct list_node *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	list_init(node);
}

/* Moves all of @from to the end of @list. */
static inline void list_splice(struct list_node *list, struct list_node *from)
{
	if (list_empty(from))
		return;
	from->next->prev = list->prev;
	list->prev->next = from->next;
	from->prev->next = list;
	list->prev = from->prev;
	list_init(from);
}

static inline void *list_owner(const struct list_node *list, struct list_node *node, size_t offset)
{
	return node == list ? NULL : (char *)node - offset;
}

/* The first entry, or NULL. */
#define list_first(list, type, member) \
	((type *)list_owner(list, (list)->next, offsetof(type, member)))

#define list_next(list, entry, member) \
	list_owner(list, (entry)->member.next, offsetof(__typeof__(*(entry)), member))

/* Declares @entry. */
#define list_for_each(type, entry, list, member)                    \
	for (type *entry = list_first(list, type, member); (entry); \
	     (entry) = list_next(list, entry, member))

/* The body may remove or free @entry, but no other. */
#define list_for_each_safe(type, entry, list, member)                       \
	for (type *entry = list_first(list, type, member), *entry##_next;   \
	     (entry) && (entry##_next = list_next(list, entry, member), 1); \
	     (entry) = entry##_next)

#endif
