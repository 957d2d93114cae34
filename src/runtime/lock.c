#include "runtime/lock.h"

#include <pthread.h>

static pthread_mutex_t runtime_mutex = PTHREAD_MUTEX_INITIALIZER;

void gp_lock(void) {
  pthread_mutex_lock(&runtime_mutex);
}

void gp_unlock(void) {
  pthread_mutex_unlock(&runtime_mutex);
}
