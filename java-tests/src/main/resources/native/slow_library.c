// A library that holds the dynamic loader's lock until the file "collected" exists.
#include <fcntl.h>
#include <unistd.h>

__attribute__((constructor)) static void wait_for_collection(void) {
    close(creat("loading", 0600));
    while (access("collected", F_OK) != 0) {
        usleep(1000);
    }
}
