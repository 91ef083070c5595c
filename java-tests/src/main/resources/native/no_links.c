// For LD_PRELOAD: a file system without hard links.
#include <errno.h>

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    errno = EPERM;
    return -1;
}
