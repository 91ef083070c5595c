/* An agent that holds the JVM at its end, after the collector has stopped, until standard input is closed. */
#include <jvmti.h>
#include <unistd.h>

static void JNICALL linger(jvmtiEnv *jvmti, JNIEnv *jni) {
    char byte;
    if (write(STDOUT_FILENO, "DYING\n", 6) == 6) {
        while (read(STDIN_FILENO, &byte, 1) > 0) {}
    }
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiEnv *jvmti;
    jvmtiEventCallbacks callbacks = {.VMDeath = linger};
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_11)
        || (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks)
        || (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
}
