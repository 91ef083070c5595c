// For LD_PRELOAD: no thread starts once the file "no-threads" exists, and no memory is committed once "no-commit" does.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument) {
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    return access("no-threads", F_OK) == 0 ? EAGAIN : real(thread, attributes, body, argument);
}

void *mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset) {
    if (flags & MAP_FIXED && protection & PROT_WRITE && bytes >= 8 << 20 && access("no-commit", F_OK) == 0) {
        errno = ENOMEM;
        return MAP_FAILED;
    }
    return (void *) syscall(SYS_mmap, address, bytes, protection, flags, file, offset);
}

void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));
