/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Gets and gives back the pages of queues and doorbell records. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libibverbs/driver.h"
#include "providers/mlx4/buffer.h"
#include "util/reason.h"

static void release(const struct mlx4_buffer *buffer)
{
	if (buffer->lender.free)
		buffer->lender.free(buffer->base, buffer->lender.data);
	else
		munmap(buffer->base, buffer->length);
}

static struct mlx4_vacancy *find_vacancy(struct mlx4_vacancies *vacancies,
					 const struct mlx4_buffer *wanted)
{
	if (!vacancies)
		return NULL;
	list_for_each(struct mlx4_vacancy, vacancy, &vacancies->list, entry)
		if (vacancy->buffer.length == wanted->length &&
		    !memcmp(&vacancy->buffer.lender, &wanted->lender, sizeof(wanted->lender)))
			return vacancy;
	return NULL;
}

/* The addresses at @to are readable throughout. */
static bool move_mapping(void *from, void *to, size_t length)
{
	return mremap(from, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, to) != MAP_FAILED;
}

/* Makes @pages the buffer. They are at the addresses of @vacancy, unless that is NULL. */
static int occupy(struct mlx4_buffer *buffer, const struct mlx4_buffer *pages,
		  struct mlx4_vacancy *vacancy)
{
	if (ibv_dontfork_range(pages->base, pages->length)) {
		if (!vacancy)
			release(pages);
		return refuse(ENOMEM, "cannot keep a queue of %zu bytes out of child processes",
			      pages->length);
	}
	*buffer = *pages;
	if (vacancy) {
		list_remove(&vacancy->entry);
		free(vacancy);
	}
	return 0;
}

static int map(struct mlx4_buffer *buffer, size_t length, int flags, int fd, uint64_t offset,
	       struct mlx4_vacancies *vacancies)
{
	struct mlx4_buffer pages = { .length = length };
	struct mlx4_vacancy *vacancy = find_vacancy(vacancies, &pages);

	pages.base = mmap(NULL, length, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);
	if (pages.base == MAP_FAILED)
		return refuse(ENOMEM, "cannot map %zu bytes for a queue: %m", length);
	/* Whether or not fork protection is on: a child would write into its parent's queue. */
	if (flags & MAP_SHARED)
		madvise(pages.base, length, MADV_DONTFORK);
	if (vacancy && move_mapping(pages.base, vacancy->buffer.base, length))
		return occupy(buffer, &vacancy->buffer, vacancy);
	return occupy(buffer, &pages, NULL);
}

static int borrow(struct mlx4_buffer *buffer, struct mlx4_buffer pages,
		  struct mlx4_vacancies *vacancies)
{
	struct mlx4_vacancy *vacancy = find_vacancy(vacancies, &pages);

	pages.base = vacancy ? vacancy->buffer.base :
			       pages.lender.alloc(pages.length, pages.lender.data);
	if (!pages.base)
		return refuse(ENOMEM, "the application's allocator has no %zu bytes for a queue",
			      pages.length);
	if (!vacancy && ptr_to_u64(pages.base) % sysconf(_SC_PAGESIZE)) {
		verbena_set_why("the application's allocator gave %p; a queue starts a page",
				pages.base);
		release(&pages);
		return -EINVAL;
	}
	memset(pages.base, 0, pages.length);
	return occupy(buffer, &pages, vacancy);
}

int mlx4_buffer_alloc(struct mlx4_buffer *buffer, size_t length,
		      const struct mlx4dv_ctx_allocators *lender, struct mlx4_vacancies *vacancies)
{
	if (lender->alloc)
		return borrow(buffer, (struct mlx4_buffer){ .length = length, .lender = *lender },
			      vacancies);
	return map(buffer, length, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0, vacancies);
}

int mlx4_buffer_map(struct mlx4_buffer *buffer, size_t length, int fd, uint64_t offset,
		    struct mlx4_vacancies *vacancies)
{
	return map(buffer, length, MAP_SHARED, fd, offset, vacancies);
}

void mlx4_buffer_free(struct mlx4_buffer *buffer)
{
	if (!buffer->base)
		return;
	ibv_dofork_range(buffer->base, buffer->length);
	release(buffer);
	buffer->base = NULL;
}

/* If this fails the old pages stay, which costs only memory. */
static void replace_by_zeros(const struct mlx4_buffer *buffer)
{
	void *zeros = mmap(NULL, buffer->length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (zeros != MAP_FAILED && !move_mapping(zeros, buffer->base, buffer->length))
		munmap(zeros, buffer->length);
}

void mlx4_buffer_vacate(struct mlx4_buffer *buffer, struct mlx4_vacancy *vacancy,
			struct mlx4_vacancies *vacancies)
{
	ibv_dofork_range(buffer->base, buffer->length);
	if (!buffer->lender.free)
		replace_by_zeros(buffer);
	vacancy->buffer = *buffer;
	list_append(&vacancies->list, &vacancy->entry);
	buffer->base = NULL;
}

void mlx4_vacancies_free(struct mlx4_vacancies *vacancies)
{
	list_for_each_safe(struct mlx4_vacancy, vacancy, &vacancies->list, entry) {
		release(&vacancy->buffer);
		free(vacancy);
	}
}
