/* The native methods of workloads.stacks.JniUpcalls. */
#include <jni.h>
#include <pthread.h>

struct job {
    JavaVM *vm;
    jclass owner;
    jint calls;
};

JNIEXPORT void JNICALL Java_workloads_stacks_JniUpcalls_down(JNIEnv *env, jclass owner, jint depth) {
    (*env)->DeleteLocalRef(env, (*env)->NewByteArray(env, 240));
    (*env)->CallStaticVoidMethod(env, owner, (*env)->GetStaticMethodID(env, owner, "up", "(I)V"), depth);
    (*env)->ExceptionCheck(env);
}

static void *run(void *argument) {
    struct job *job = argument;
    JNIEnv *env;
    (*job->vm)->AttachCurrentThread(job->vm, (void **)&env, NULL);
    for (jint call = 0; call < job->calls; call++) {
        Java_workloads_stacks_JniUpcalls_down(env, job->owner, 0);
    }
    (*job->vm)->DetachCurrentThread(job->vm);
    return NULL;
}

JNIEXPORT void JNICALL Java_workloads_stacks_JniUpcalls_onAttachedThread(JNIEnv *env, jclass owner, jint calls) {
    struct job job = {NULL, (*env)->NewGlobalRef(env, owner), calls};
    pthread_t thread;
    (*env)->GetJavaVM(env, &job.vm);
    if (pthread_create(&thread, NULL, run, &job) == 0) {
        pthread_join(thread, NULL);
    }
    (*env)->DeleteGlobalRef(env, job.owner);
}
