// Looks like a JVM from outside: it has a libjvm.so mapped until its input ends.
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

int main(void) {
    if (mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open("libjvm.so", O_RDONLY), 0) == MAP_FAILED) return 1;
    puts("READY");
    fflush(stdout);
    while (getchar() != EOF) {}
    return 0;
}
