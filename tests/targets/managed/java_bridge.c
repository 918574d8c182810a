// The native methods of Shop.java.
#include <jni.h>

#include "bridge.h"

void Java_Shop_ready(void) { ready_for_nudges(); }

jboolean Java_Shop_finishing(void) { return finishing != 0; }

jint Java_Shop_nudges(void) { return nudges; }

KEEP static void through_native(JNIEnv* java, jclass shop) {
  native_work();
  (*java)->CallStaticVoidMethod(java, shop, (*java)->GetStaticMethodID(java, shop, "calledBack", "()V"));
}

void Java_Shop_throughNative(JNIEnv* java, jclass shop) { through_native(java, shop); }
