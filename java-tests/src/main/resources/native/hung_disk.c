// For LD_PRELOAD: a disk on which no file is ever finished. With HUNG_STDERR set, stderr is on it.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int rename(const char *from, const char *to) {
    for (;;) {
        pause();
    }
}

ssize_t write(int file, const void *bytes, size_t count) {
    while (file == STDERR_FILENO && getenv("HUNG_STDERR")) {
        pause();
    }
    return syscall(SYS_write, file, bytes, count);
}
