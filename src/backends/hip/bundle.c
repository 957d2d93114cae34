#include "backends/hip/bundle.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define MAGIC "__CLANG_OFFLOAD_BUNDLE__"

// Its id follows, such as "hipv4-amdgcn-amd-amdhsa--gfx90a".
typedef struct bundle_entry {
  uint64_t offset, size, id_length;
} bundle_entry;

static bool is_for_processor(const char *id, size_t id_length, const char *architecture) {
  const size_t length = strcspn(architecture, ":");
  return id_length > length && id[id_length - length - 1] == '-' &&
         memcmp(id + id_length - length, architecture, length) == 0;
}

const void *gp_bundle_find(const void *bundle, const char *architecture) {
  if (bundle == NULL || strncmp(bundle, MAGIC, strlen(MAGIC)) != 0) {
    return NULL;
  }
  const char *cursor = (const char *)bundle + strlen(MAGIC);
  uint64_t count;
  memcpy(&count, cursor, sizeof count);
  cursor += sizeof count;
  for (uint64_t i = 0; i < count; i++) {
    bundle_entry entry;
    memcpy(&entry, cursor, sizeof entry);
    cursor += sizeof entry;
    if (is_for_processor(cursor, entry.id_length, architecture)) {
      return (const char *)bundle + entry.offset;
    }
    cursor += entry.id_length;
  }
  return NULL;
}
