// For LD_PRELOAD: a disk on which no file is ever finished.
#include <unistd.h>

int rename(const char *from, const char *to) {
    for (;;) {
        pause();
    }
}
