/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Loads the plug-ins that the environment asks for, and puts them on and off contexts. */
#include <dlfcn.h>
#include <infiniband/verbena.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "libibverbs/context.h"
#include "libibverbs/layer/host.h"
#include "libibverbs/location.h"
#include "util/cancel.h"
#include "util/reason.h"

#define FIRST_OPTIONAL (VERBENA_LAYER_DEVICE + 1)

static const struct {
	const char *variable;
	const char *file;
	const char *off; /* a value that means the same as none */
} known[VERBENA_LAYER_SLOTS] = {
	[VERBENA_LAYER_FAULT] = { "VERBENA_FAULT", "verbena/fault.so", "" },
	[VERBENA_LAYER_TRACE] = { "VERBENA_TRACE", "verbena/trace.so", "" },
	[VERBENA_LAYER_CHECK] = { "VERBENA_CHECK", "verbena/check.so", "0" },
};

/* The store in load() publishes the plug-in's table to the load just below. */
static const struct verbena_backend *_Atomic wrapped_backend;

const struct verbena_backend *layers_backend(const struct verbena_backend *plain)
{
	const struct verbena_backend *wrapped = wrapped_backend;

	return wrapped ? wrapped : plain;
}

/* A plug-in is never unloaded: its threads and its fork and exit handlers live in it. */
static int open_plugin(int slot, const struct verbena_plugin **plugin)
{
	char path[PATH_MAX];
	int err = path_beside_library(path, known[slot].file);
	void *handle;

	if (err)
		return err;
	handle = dlopen(path, RTLD_NOW | RTLD_NODELETE);
	if (!handle)
		return refuse(ENOSYS, "%s is set, but its plug-in did not load: %s",
			      known[slot].variable, dlerror());
	*plugin = dlsym(handle, VERBENA_PLUGIN_SYMBOL);
	dlclose(handle);
	if (!*plugin || (int)(*plugin)->slot != slot)
		return refuse(ENOSYS, "%s is set, but %s is not this release's plug-in for it",
			      known[slot].variable, path);
	return 0;
}

static int load(int slot)
{
	const char *setting = secure_getenv(known[slot].variable);
	const struct verbena_backend *backend = NULL;
	const struct verbena_plugin *plugin = NULL;
	int err;

	if (layer_plugins[slot] || !setting || !*setting || !strcmp(setting, known[slot].off))
		return 0;
	err = open_plugin(slot, &plugin);
	if (!err)
		err = verbena_get_backend(&backend);
	if (!err)
		err = plugin->start(setting);
	if (err)
		return err;
	if (plugin->wrap_backend)
		wrapped_backend = plugin->wrap_backend(backend);
	announce_cq_events();
	/* Pairs with the load in verbena_call_begin(). */
	atomic_store_explicit(&layer_plugins[slot], plugin, memory_order_release);
	return 0;
}

static int load_all(void)
{
	static bool has_complained;
	int err = 0;

	for (int slot = FIRST_OPTIONAL; slot < VERBENA_LAYER_SLOTS && !err; slot++)
		err = load(slot);
	/* The user asked for the layer, and few programs would pass the reason on. */
	if (err && !has_complained) {
		fprintf(stderr, "verbena: %s\n", verbena_why());
		has_complained = true;
	}
	return err;
}

int verbena_layers_load(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static atomic_bool loaded; /* publishes what announce_cq_events() changed */
	int state, err;

	if (loaded)
		return 0;
	state = lock_uncancellable(&lock);
	err = loaded ? 0 : load_all();
	loaded = !err;
	unlock_uncancellable(&lock, state);
	return err;
}

bool layers_hide(struct ibv_device *device)
{
	for (int slot = FIRST_OPTIONAL; slot < VERBENA_LAYER_SLOTS; slot++) {
		const struct verbena_plugin *plugin = layer_plugins[slot];

		if (plugin && plugin->hides && plugin->hides(device))
			return true;
	}
	return false;
}

int layers_attach(struct ibv_context *context)
{
	int err = 0;

	for (int slot = FIRST_OPTIONAL; slot < VERBENA_LAYER_SLOTS && !err; slot++)
		if (layer_plugins[slot])
			err = layer_plugins[slot]->attach(context);
	return err;
}

void layers_detach(struct ibv_context *context)
{
	struct verbena_layers *layers = &private_of(context)->layers;

	for (int slot = VERBENA_LAYER_SLOTS - 1; slot >= FIRST_OPTIONAL; slot--) {
		struct verbena_layer *layer = layers->slot[slot];

		if (!layer)
			continue;
		verbs_set_ops(verbs_context_of(context), &layer->below);
		layer_plugins[slot]->detach(context, layer);
		layers->slot[slot] = NULL;
	}
	injected_events_free(context);
}

const struct verbs_context_ops *verbena_layer_bare_ops(struct ibv_context *context)
{
	struct verbs_ex_private *priv = private_of(context);

	for (int slot = FIRST_OPTIONAL; slot < VERBENA_LAYER_SLOTS; slot++)
		if (priv->layers.slot[slot])
			return &priv->layers.slot[slot]->below;
	return &priv->ops;
}
