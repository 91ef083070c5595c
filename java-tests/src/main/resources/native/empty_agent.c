/* The least that any profiler on JVMTI's sampler can cost: it asks for reports at the given interval and ignores them. */
#include <jvmti.h>
#include <stdlib.h>

static void JNICALL ignore(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass type, jlong size) {}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *interval_bytes, void *reserved) {
    jvmtiEnv *jvmti;
    jvmtiCapabilities capabilities = {.can_generate_sampled_object_alloc_events = 1};
    jvmtiEventCallbacks callbacks = {.SampledObjectAlloc = ignore};
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_11)
        || (*jvmti)->AddCapabilities(jvmti, &capabilities)
        || (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks)
        || (*jvmti)->SetHeapSamplingInterval(jvmti, atoi(interval_bytes))
        || (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, NULL);
}
