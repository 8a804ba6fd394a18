/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* For defining a function for each row of VERBS_CONTEXT_OPS. */
#ifndef LIBIBVERBS_LAYER_SIGNATURE_H
#define LIBIBVERBS_LAYER_SIGNATURE_H

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of declarations */

/* From an operation's list of types, its parameters and the arguments that pass them on. */
#define SEVENTH(a, b, c, d, e, f, g, ...) g
#define BY_COUNT(prefix, ...) \
	SEVENTH(__VA_ARGS__, prefix##6, prefix##5, prefix##4, prefix##3, prefix##2, prefix##1, )
#define PARAMETERS(...) (BY_COUNT(NAMED_, __VA_ARGS__)(__VA_ARGS__))
#define NAMED_1(A) A object
#define NAMED_2(A, B) A object, B b
#define NAMED_3(A, B, C) A object, B b, C c
#define NAMED_4(A, B, C, D) A object, B b, C c, D d
#define NAMED_5(A, B, C, D, E) A object, B b, C c, D d, E e
#define NAMED_6(A, B, C, D, E, F) A object, B b, C c, D d, E e, F f
#define ARGUMENTS(...) BY_COUNT(PASSED_, __VA_ARGS__)()
#define PASSED_1() (object)
#define PASSED_2() (object, b)
#define PASSED_3() (object, b, c)
#define PASSED_4() (object, b, c, d)
#define PASSED_5() (object, b, c, d, e)
#define PASSED_6() (object, b, c, d, e, f)

/* The first argument is the context, a flow, or an object that begins with its context. */
#define CONTEXT_OF(object) _Generic(object, \
	struct ibv_context *: (struct ibv_context *)(object), \
	struct ibv_flow *: ((struct ibv_flow *)(object))->context, \
	default: *(struct ibv_context **)(object))

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
