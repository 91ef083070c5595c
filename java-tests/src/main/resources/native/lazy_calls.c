// Calls whose GOT entries are not bound until then. On arm64 all such entries hold one stub.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <jni.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void *volatile kept;

__attribute__((noinline)) static void inner(void) { kept = malloc(3 << 20); }

__attribute__((noinline)) static void outer(void) {
    inner();
    kept = valloc(5 << 20);
}

JNIEXPORT void JNICALL Java_platforms_Arm64Test_leak(JNIEnv *env, jclass class) {
    outer();
    kept = malloc(7 << 20);
    free(kept);
    kept = NULL;
}

// Maps one byte from the second page of a file. It needs all six arguments, and gives that byte.
JNIEXPORT jint JNICALL Java_platforms_Arm64Test_mapOneByte(JNIEnv *env, jclass class) {
    int file = memfd_create("pages", 0);
    if (pwrite(file, "*", 1, getpagesize()) != 1) return -1;
    char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, getpagesize());
    return page == MAP_FAILED ? -1 : *page;
}

// The loader goes by the return address, so a hook must leave that alone.
JNIEXPORT jboolean JNICALL Java_platforms_Arm64Test_findsItself(JNIEnv *env, jclass class) {
    return dlsym(RTLD_DEFAULT, __func__) != NULL;
}
