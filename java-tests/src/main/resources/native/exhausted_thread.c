// For LD_PRELOAD: a request for 123,456,784 bytes fails, and from then on so does each calloc of that thread.
#include <errno.h>
#include <stddef.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);

static __thread int is_exhausted __attribute__((tls_model("initial-exec")));

static void *refuse(void) {
    is_exhausted = 1;
    errno = ENOMEM;
    return NULL;
}

void *malloc(size_t bytes) {
    return bytes == 123456784 ? refuse() : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes) {
    return is_exhausted ? refuse() : __libc_calloc(count, bytes);
}
