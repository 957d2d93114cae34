#include "runtime/settings.h"

gp_settings_table gp_settings = {
    .threads = 0,
    .pool_limit = -1,
    .block_size = 256,
    .debug_order = GP_ORDER_SHUFFLED,
    .debug_memory = INT64_C(4) << 30,
};
