// An agent that makes this JVM pass for another, by changing the tables that libjvm exports. It must come first.
// Its options are any of: release=N, hide=Type::field, and move=NAME, which shifts a field or a slot by a word.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <jni.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int release;

static uintptr_t variable(const char *table, const char *suffix) {
    char name[128];
    snprintf(name, sizeof name, "gHotSpotVM%s%s", table, suffix);
    return *(uintptr_t *)dlsym(RTLD_DEFAULT, name);
}

static void *column(const char *table, uintptr_t row, const char *name) { return (void *)(row + variable(table, name)); }

// The row of that name, or zero. A field's name has two columns.
static uintptr_t find(const char *table, const char *wanted) {
    int is_field = strcmp(table, "Struct") == 0;
    for (uintptr_t row = variable(table, "s");; row += variable(table, "EntryArrayStride")) {
        char name[512], *first = *(char **)column(table, row, is_field ? "EntryTypeNameOffset" : "EntryNameOffset");
        if (first == NULL) return 0;
        snprintf(name, sizeof name, is_field ? "%s::%s" : "%s%s", first, is_field ? *(char **)column(table, row, "EntryFieldNameOffset") : "");
        if (strcmp(name, wanted) == 0) return row;
    }
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    for (char *key = strtok(options, "="); key != NULL; key = strtok(NULL, "=")) {
        char *value = strtok(NULL, ",");
        uintptr_t field = find("Struct", value), constant = find("IntConstant", value);
        if (strcmp(key, "release") == 0) {
            release = atoi(value);
            *(int **)column("Struct", find("Struct", "Abstract_VM_Version::_vm_major_version"), "EntryAddressOffset") = &release;
        } else if (strcmp(key, "hide") == 0 && field != 0) {
            *(char **)column("Struct", field, "EntryFieldNameOffset") = "hidden";
        } else if (strcmp(key, "move") == 0 && field != 0) {
            *(uint64_t *)column("Struct", field, "EntryOffsetOffset") += 8;
        } else if (strcmp(key, "move") == 0 && constant != 0) {
            *(int32_t *)column("IntConstant", constant, "EntryValueOffset") -= 1;
        } else {
            return JNI_ERR;
        }
    }
    return JNI_OK;
}
