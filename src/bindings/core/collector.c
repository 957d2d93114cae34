// Lua's collector sees a few bytes of each array, so left alone it lets gigabytes of garbage pile
// up. Steps free only the young in generational mode; a full collection, paced by bytes, frees all.
#include "base/integer.h"
#include "bindings/core/binding.h"
#include "platform/caches.h"
#include "platform/clock.h"

// With the pool's slack, it keeps the peak within three times the live arrays plus 64 MB.
enum { HEADROOM = 32 << 20 };

// Many times as fast as arrays can be filled, so steps take a small part of the time.
static const double BYTES_PER_STEP_SECOND = 1.5e11;
// The part of a step that frees an object, which it would cost to wait too.
static const double SECONDS_PER_RELEASE = 2e-7;

static int64_t heap_bytes(lua_State *L) {
  return (int64_t)lua_gc(L, LUA_GCCOUNT) * 1024;
}

static void collect(lua_State *L) {
  gp_lua_state *state = gp_lua_state_of(L);
  lua_gc(L, LUA_GCCOLLECT);
  state->surviving_heap_bytes = heap_bytes(L);
  state->surviving_object_bytes = state->object_bytes + state->record_bytes;
  for (int device = 0; device < gp_devices_opened(); device++) {
    state->surviving_bytes[device] = state->context->held_bytes[device];
  }
  gp_lua_check_stack_alive(L);
}

void gp_lua_collect(lua_State *L) {
  gp_backlog_settle(&gp_lua_state_of(L)->backlog);
  collect(L);
  gp_pool_empty_host();
}

void gp_lua_prepare_retry(lua_State *L, gp_status status, uint64_t mark) {
  const gp_context *context = gp_lua_state_of(L)->context;
  if (status != GP_ERROR_MEMORY || context == NULL || context->oldest_written <= mark) {
    gp_lua_raise(L, "%s", gp_message());
  }
  gp_lua_collect(L);
}

// How far `held` is past twice the survivors. What was freed since no longer counts as surviving.
static int64_t excess(int64_t held, int64_t *surviving) {
  if (held < *surviving) {
    *surviving = held;
  }
  return held - 2 * *surviving;
}

// A large Lua heap makes a collection slow, so it earns more headroom. Its growth since the last
// one earns none, since that may be the dead arrays themselves.
static bool is_due(lua_State *L, int64_t excess_bytes) {
  return excess_bytes > HEADROOM &&
         excess_bytes > HEADROOM + gp_min(gp_lua_state_of(L)->surviving_heap_bytes, heap_bytes(L));
}

static int64_t held_by_arrays(const gp_lua_state *state) {
  int64_t held = state->record_bytes;
  for (int device = gp_devices_opened() - 1; device >= 0; device--) {
    held += state->context->held_bytes[device];
  }
  return held;
}

// In generational mode a step frees the temporaries of a loop, whose memory the next ones then
// find in the cache. The longer a step takes, the more memory is made before the next. One
// slow step doesn't count, since the thread may have lost its core.
static void step_if_due(lua_State *L, gp_lua_state *state) {
  const int64_t held = held_by_arrays(state);
  state->held_after_step = gp_min(state->held_after_step, held);
  state->step_bytes -= gp_max(held - state->held_last, 0);
  state->held_last = held;
  if (held - state->held_after_step <= gp_second_cache / 2 || state->step_bytes > 0 ||
      lua_gc(L, LUA_GCISRUNNING) != 1) {
    return;
  }
  const double start = gp_clock();
  const uint64_t releases = state->releases;
  lua_gc(L, LUA_GCSTEP, 0);
  const double freeing = (double)(state->releases - releases) * SECONDS_PER_RELEASE;
  const int64_t cost = (int64_t)((gp_clock() - start - freeing) * BYTES_PER_STEP_SECOND);
  state->step_bytes = gp_min(cost, state->step_cost);
  state->step_cost = cost;
  state->held_last = state->held_after_step = held_by_arrays(state);
  gp_lua_check_stack_alive(L);
}

void gp_lua_collect_if_due(lua_State *L) {
  gp_lua_state *state = gp_lua_state_of(L);
  step_if_due(L, state);
  bool due =
      is_due(L, excess(state->object_bytes + state->record_bytes, &state->surviving_object_bytes));
  for (int device = 0; device < gp_devices_opened() && !due; device++) {
    due = is_due(L, excess(state->context->held_bytes[device], &state->surviving_bytes[device]));
  }
  if (due && lua_gc(L, LUA_GCISRUNNING) == 1) {
    collect(L);
  }
}
