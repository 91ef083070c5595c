jvmti_functions! {
    2 SetEventNotificationMode(mode: jint, event: jint, thread: jobject);
    4 GetAllThreads(count: *mut jint, threads: *mut *mut jobject);
    12 RunAgentThread(thread: jobject, body: ThreadBody, argument: *const c_void, priority: jint);
    13 GetTopThreadGroups(count: *mut jint, groups: *mut *mut jobject);
    47 Deallocate(memory: *mut u8);
    48 GetClassSignature(class: jclass, signature: *mut *mut c_char, generic: *mut *mut c_char);
    50 GetSourceFileName(class: jclass, name: *mut *mut c_char);
    53 GetClassFields(class: jclass, count: *mut jint, fields: *mut *mut jfieldID);
    58 GetObjectHashCode(object: jobject, hash: *mut jint);
    60 GetFieldName(class: jclass, field: jfieldID, name: *mut *mut c_char, signature: *mut *mut c_char, generic: *mut *mut c_char);
    62 GetFieldModifiers(class: jclass, field: jfieldID, modifiers: *mut jint);
    64 GetMethodName(method: jmethodID, name: *mut *mut c_char, signature: *mut *mut c_char, generic: *mut *mut c_char);
    65 GetMethodDeclaringClass(method: jmethodID, class: *mut jclass);
    70 GetLineNumberTable(method: jmethodID, count: *mut jint, table: *mut *mut LineNumberEntry);
    103 SetThreadLocalStorage(thread: jobject, data: *const c_void);
    104 GetStackTrace(thread: jobject, start: jint, most: jint, frames: *mut FrameInfo, count: *mut jint);
    108 ForceGarbageCollection();
    122 SetEventCallbacks(callbacks: *const EventCallbacks, size: jint);
    127 DisposeEnvironment();
    131 GetSystemProperty(name: *const c_char, value: *mut *mut c_char);
    132 SetSystemProperty(name: *const c_char, value: *const c_char);
    142 AddCapabilities(capabilities: *const Capabilities);
    143 RelinquishCapabilities(capabilities: *const Capabilities);
    156 SetHeapSamplingInterval(interval: jint);
}
