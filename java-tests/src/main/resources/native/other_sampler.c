/* An agent that takes the JVM's allocation sampler, as another profiler would. */
#include <jvmti.h>

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiEnv *jvmti;
    jvmtiCapabilities wanted = {.can_generate_sampled_object_alloc_events = 1};
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_11) != JNI_OK) {
        return JNI_ERR;
    }
    return (*jvmti)->AddCapabilities(jvmti, &wanted);
}
