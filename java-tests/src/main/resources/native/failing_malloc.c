// For LD_PRELOAD: once the file "no-memory" exists, the agent's requests of FAIL_FROM_BYTES or more fail.
#define _GNU_SOURCE
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

static size_t agent_start, agent_end;

static int find_agent(struct dl_phdr_info *library, size_t size, void *unused) {
    for (int index = 0; strstr(library->dlpi_name, "libheapmon") && index < library->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[index];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            agent_start = library->dlpi_addr + segment->p_vaddr;
            agent_end = agent_start + segment->p_memsz;
        }
    }
    return 0;
}

static int fails(void *caller, size_t bytes) {
    if (!agent_end) {
        dl_iterate_phdr(find_agent, NULL);
    }
    int is_refused = (size_t) caller >= agent_start && (size_t) caller < agent_end
            && bytes >= strtoul(getenv("FAIL_FROM_BYTES"), NULL, 10) && access("no-memory", F_OK) == 0;
    if (is_refused) {
        errno = ENOMEM;
    }
    return is_refused;
}

void *malloc(size_t bytes) {
    return fails(__builtin_return_address(0), bytes) ? NULL : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes) {
    return fails(__builtin_return_address(0), count * bytes) ? NULL : __libc_calloc(count, bytes);
}

void *realloc(void *block, size_t bytes) {
    return fails(__builtin_return_address(0), bytes) ? NULL : __libc_realloc(block, bytes);
}

int posix_memalign(void **block, size_t alignment, size_t bytes) {
    *block = fails(__builtin_return_address(0), bytes) ? NULL : __libc_memalign(alignment, bytes);
    return *block ? 0 : ENOMEM;
}
