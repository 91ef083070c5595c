// For LD_PRELOAD: a reading of smaps prints HUNG and never ends, so the report that needs it keeps its locks.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open64(const char *path, int flags, ...) {
    if (strcmp(path, "/proc/self/smaps") == 0 && write(STDOUT_FILENO, "HUNG\n", 5) > 0) {
        for (;;) {
            pause();
        }
    }
    va_list rest;
    va_start(rest, flags);
    int mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
    va_end(rest);
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
