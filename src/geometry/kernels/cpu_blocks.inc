// Geometry's operations on blocks of points. A result may be in the same place as an operand.
// Needs arguments.h. Defines EACH_LANE, a thread's state, and a run_ function for each operation.
#include "base/alloc.h"
#include "base/integer.h"
#include "geometry/kernels/point.h"
#include "tape/run/block.h"

#include <stdlib.h>
#include <string.h>

#define REAL_DTYPE (sizeof(real) == sizeof(float) ? GP_F32 : GP_F64)
#define EACH_LANE(i, count) _Pragma("omp simd") for (int i = 0; i < (count); i++)

enum {
  PACKET = 64,           // Points that go through a union's tree together.
  PACKET_PATIENCE = 256, // A packet that meets more members than this is too spread out to pay.
};

// What a thread needs in order to run the operations of an SDF, or of a union's members.
typedef struct thread_state {
  const gp_sdf_block *block;
  member_runner *members;
  // A gradient's three parts are asked for one after another.
  unsigned gradient_key;
  int gradient_count;
  real gradient_at[3][GP_MAX_BLOCK], gradient[3][GP_MAX_BLOCK];
  // And a mesh's gradient mostly just after its value.
  const gp_mesh_sdf *queried;
  int query_count;
  mesh_memory queries[GP_MAX_BLOCK];
} thread_state;

struct member_runner {
  gp_block_runner runner;
  thread_state state;
};

static void destroy_state(void *data) {
  thread_state *state = data;
  if (state != NULL && state->members != NULL) {
    gp_block_runner_release(&state->members->runner);
    free(state->members);
  }
  free(state);
}

static gp_status create_members(thread_state *state) {
  GP_TRY(GP_ALLOC(state->members, 1));
  member_runner *members = state->members;
  members->state.block = state->block;
  members->runner =
      (gp_block_runner){.program = gp_routine_program(state->block, &state->block->gradient),
                        .family_ops = gp_sdf_interpreter_for(REAL_DTYPE)->ops,
                        .family_data = &members->state,
                        .block_size = PACKET};
  members->runner.program.register_count = state->block->member_registers;
  return gp_block_runner_acquire(&members->runner);
}

// Destroy the state even if this fails.
static gp_status create_state(const gp_sdf_block *block, void **data) {
  thread_state *state;
  GP_TRY(GP_ALLOC(state, 1));
  *data = state;
  state->block = block;
  return block->hierarchy_count > 0 ? create_members(state) : GP_OK;
}

static void run_member(member_runner *runner, const gp_routine *routine, vec3 point,
                       real *results) {
  runner->runner.program = gp_routine_program(runner->state.block, routine);
  gp_block_run(&runner->runner, (const void *[]){&point.x, &point.y, &point.z},
               (void *[]){results, results + 1, routine->output_count > 1 ? results + 2 : NULL}, 1);
}

PORTABLE vec3 point_at(const void *const *operands, int i) {
  return make_vec3(((const real *)operands[0])[i], ((const real *)operands[1])[i],
                   ((const real *)operands[2])[i]);
}

PORTABLE void fill_with_kind(int kind, const real *record, const void *const *operands,
                             real *values, int count) {
  real own[GP_RECORD_LENGTH]; // The stores below can't change a copy, so it stays in registers.
  memcpy(own, record, sizeof own);
  const real *x = operands[0], *y = operands[1], *z = operands[2];
  EACH_LANE(i, count & -GP_BLOCK_UNIT) {
    values[i] = primitive_distance(kind, own, make_vec3(x[i], y[i], z[i]));
  }
}

static void fill_with_primitive(const real *record, const void *const *operands, real *values,
                                int count) {
  switch ((int)record[0]) {
  case GP_BOX:
    fill_with_kind(GP_BOX, record, operands, values, count);
    break;
  case GP_CYLINDER:
    fill_with_kind(GP_CYLINDER, record, operands, values, count);
    break;
  case GP_TUBE:
    fill_with_kind(GP_TUBE, record, operands, values, count);
    break;
  case GP_TORUS:
    fill_with_kind(GP_TORUS, record, operands, values, count);
    break;
  case GP_CONE:
    fill_with_kind(GP_CONE, record, operands, values, count);
    break;
  default:
    fill_with_kind(GP_SPHERE, record, operands, values, count);
  }
}

static void run_primitive(void *data, const gp_instruction *step, void *result,
                          const void *const operands[3], int count) {
  const thread_state *state = data;
  fill_with_primitive(sdf_numbers(state->block) + step->payload, operands, result, count);
}

static void run_noise(void *data, const gp_instruction *step, void *result,
                      const void *const operands[3], int count) {
  (void)data;
  for (int i = 0; i < count; i++) {
    vec3 unused;
    ((real *)result)[i] = noise(step->payload, point_at(operands, i), &unused);
  }
}

static GP_NOINLINE real query_mesh(const gp_mesh_sdf *mesh, vec3 point, mesh_memory *last) {
  return mesh_distance(mesh, point, last);
}

static GP_NOINLINE real query_union(const thread_state *state, const gp_union *of, vec3 point,
                                    real known, int *least) {
  return union_distance(state->block, of, state->members, point, known, least);
}

// In a tile, a point's neighbours along the axes are a power of two before it.
static mesh_memory nearest_query(const mesh_memory *queries, int count, vec3 point) {
  int nearest = count - 1;
  real least = REAL_INFINITY;
  for (int back = 1; back <= count; back *= 2) {
    const vec3 gap = minus(queries[count - back].point, point);
    nearest = dot(gap, gap) < least ? count - back : nearest;
    least = lesser(dot(gap, gap), least);
  }
  return count > 0 ? queries[nearest] : no_mesh_memory();
}

static bool is_query_of(const mesh_memory *query, vec3 p) {
  return query->face >= 0 && p.x == query->point.x && p.y == query->point.y &&
         p.z == query->point.z;
}

static const mesh_memory *query_block(thread_state *state, const gp_mesh_sdf *mesh,
                                      const void *const operands[3], int count) {
  const int known = state->queried == mesh ? state->query_count : 0;
  for (int i = 0; i < count; i++) {
    const vec3 p = point_at(operands, i);
    mesh_memory *query = &state->queries[i];
    if (i >= known || !is_query_of(query, p)) {
      *query = i > 0 || known == 0 ? nearest_query(state->queries, i, p) : *query;
      query->value = is_query_of(query, p) ? query->value : query_mesh(mesh, p, query);
    }
  }
  state->queried = mesh;
  state->query_count = count;
  return state->queries;
}

static void run_mesh(void *data, const gp_instruction *step, void *result,
                     const void *const operands[3], int count) {
  thread_state *state = data;
  const mesh_memory *queries =
      query_block(state, sdf_mesh(state->block, step->payload), operands, count);
  for (int i = 0; i < count; i++) {
    ((real *)result)[i] = queries[i].value;
  }
}

// Some points that lie close together, with the least value found so far at each.
typedef struct packet {
  const void *points[3];
  int count;
  real least[PACKET];
  vec3 low, high;
  real rounding;
} packet;

// False if a coordinate isn't finite.
static bool measure_packet(packet *p, const gp_tree *tree) {
  real low[3], high[3], zero = 0;
  for (int axis = 0; axis < 3; axis++) {
    const real *values = p->points[axis];
    low[axis] = high[axis] = values[0];
    for (int i = 0; i < p->count; i++) {
      low[axis] = lesser(values[i], low[axis]);
      high[axis] = greater(values[i], high[axis]);
      zero += values[i] - values[i];
    }
  }
  p->low = load_vec3(low);
  p->high = load_vec3(high);
  p->rounding = rounding_near(tree, p->low) + rounding_near(tree, p->high);
  return zero == 0;
}

// A routine may be dear, so it runs only on the points that are near enough to its box.
static void lower_by_routine(const thread_state *state, const gp_union *of, int item, packet *p) {
  const gp_node_boxes *boxes = &tree_boxes(&of->tree)[item / GP_TREE_WIDTH];
  real points[3][PACKET], values[PACKET];
  int lanes[PACKET], count = 0;
  for (int i = 0; i < p->count; i++) {
    float gap = 0;
    for (int axis = 0; axis < 3; axis++) {
      points[axis][count] = ((const real *)p->points[axis])[i];
      const float at = tree_coordinate(&of->tree, axis, points[axis][count]);
      const float past = larger(larger(boxes->low[axis][item % GP_TREE_WIDTH] - at,
                                       at - boxes->high[axis][item % GP_TREE_WIDTH]),
                                0);
      gap += past * past;
    }
    lanes[count] = i;
    count += gap < union_limit(of, p->least[i], p->rounding);
  }
  gp_block_runner *runner = &state->members->runner;
  runner->program =
      gp_routine_program(state->block, &GP_AT(gp_member, of, of->members)[item].value);
  gp_block_run(runner, (const void *[]){points[0], points[1], points[2]}, (void *[]){values},
               count);
  for (int i = 0; i < count; i++) {
    p->least[lanes[i]] = lesser(values[i], p->least[lanes[i]]);
  }
}

static void lower_by_member(const thread_state *state, const gp_union *of, int item, packet *p) {
  const gp_member *member = GP_AT(gp_member, of, of->members) + item;
  if (member->record < 0) {
    lower_by_routine(state, of, item, p);
    return;
  }
  real values[PACKET];
  fill_with_primitive(sdf_numbers(state->block) + member->record, p->points, values, p->count);
  EACH_LANE(i, p->count & -GP_BLOCK_UNIT) {
    p->least[i] = lesser(values[i], p->least[i]);
  }
}

static real largest_of_packet(const packet *p) {
  real folded[GP_BLOCK_UNIT];
  EACH_LANE(i, GP_BLOCK_UNIT) {
    folded[i] = greater(greater(p->least[i], p->least[i + GP_BLOCK_UNIT]),
                        greater(p->least[i + 2 * GP_BLOCK_UNIT], p->least[i + 3 * GP_BLOCK_UNIT]));
  }
  EACH_LANE(i, 4) {
    folded[i] = greater(greater(folded[i], folded[i + 4]), greater(folded[i + 8], folded[i + 12]));
  }
  return greater(greater(folded[0], folded[1]), greater(folded[2], folded[3]));
}

// False if it gave up.
static bool walk_packet(const thread_state *state, const gp_union *of, packet *p) {
  if (!measure_packet(p, &of->tree)) {
    return false;
  }
  tree_walk walk;
  walk_start(&walk, &of->tree, p->low, p->high);
  float limit = FLOAT_INFINITY;
  for (int met = 0; met < PACKET_PATIENCE; met++) {
    const int item = walk_next(&walk, &of->tree, NULL, limit);
    if (item < 0) {
      return true;
    }
    lower_by_member(state, of, item, p);
    limit = union_limit(of, largest_of_packet(p), p->rounding);
  }
  return false;
}

static void run_union(void *data, const gp_instruction *step, void *result,
                      const void *const operands[3], int count) {
  const thread_state *state = data;
  const gp_union *of = sdf_union(state->block, step->payload);
  for (int first = 0; first < count; first += PACKET) {
    packet p;
    p.count = (int)gp_min(PACKET, count - first);
    for (int axis = 0; axis < 3; axis++) {
      p.points[axis] = (const real *)operands[axis] + first;
    }
    EACH_LANE(i, PACKET) {
      p.least[i] = i < p.count ? REAL_INFINITY : -REAL_INFINITY;
    }
    const bool is_done = walk_packet(state, of, &p);
    for (int i = 0, least; i < p.count && !is_done; i++) {
      p.least[i] = query_union(state, of, point_at(p.points, i), p.least[i], &least);
    }
    memcpy((real *)result + first, p.least, (size_t)p.count * sizeof(real));
  }
}

static vec3 gradient_at(const thread_state *state, unsigned payload, vec3 point,
                        const mesh_memory *query) {
  if (slope_op(payload) == GP_SDF_MESH) {
    return mesh_gradient(state->queried, query);
  }
  if (slope_op(payload) == GP_SDF_UNION) {
    const gp_union *of = sdf_union(state->block, payload >> 4);
    int least;
    query_union(state, of, point, REAL_INFINITY, &least);
    return union_gradient(state->block, of, state->members, point, least);
  }
  return simple_gradient(state->block, payload, point);
}

static void run_slope(void *data, const gp_instruction *step, void *result,
                      const void *const operands[3], int count) {
  thread_state *state = data;
  const size_t bytes = (size_t)count * sizeof(real);
  bool is_known = state->gradient_key == step->payload >> 2 && state->gradient_count == count;
  for (int axis = 0; axis < 3; axis++) {
    is_known = is_known && memcmp(state->gradient_at[axis], operands[axis], bytes) == 0;
    memcpy(state->gradient_at[axis], operands[axis], bytes);
  }
  state->gradient_key = step->payload >> 2;
  state->gradient_count = count;
  if (!is_known && slope_op(step->payload) == GP_SDF_MESH) {
    query_block(state, sdf_mesh(state->block, step->payload >> 4), operands, count);
  }
  for (int i = 0; i < count && !is_known; i++) {
    const vec3 gradient =
        gradient_at(state, step->payload, point_at(operands, i), &state->queries[i]);
    state->gradient[0][i] = gradient.x;
    state->gradient[1][i] = gradient.y;
    state->gradient[2][i] = gradient.z;
  }
  memcpy(result, state->gradient[step->payload & 3], bytes);
}

static void run_smooth_min(void *data, const gp_instruction *step, void *result,
                           const void *const operands[3], int count) {
  (void)data, (void)step;
  const real *a = operands[0], *b = operands[1], *width = operands[2];
  EACH_LANE(i, count & -GP_BLOCK_UNIT) {
    ((real *)result)[i] = smooth_min(a[i], b[i], width[i]);
  }
}

static void run_number(void *data, const gp_instruction *step, void *result,
                       const void *const operands[3], int count) {
  (void)operands;
  const real number = sdf_numbers(((const thread_state *)data)->block)[step->payload];
  EACH_LANE(i, count & -GP_BLOCK_UNIT) {
    ((real *)result)[i] = number;
  }
}

static void run_hash(void *data, const gp_instruction *step, void *result,
                     const void *const operands[3], int count) {
  (void)data;
  const real *a = operands[0], *b = operands[1];
  for (int i = 0; i < count; i++) {
    ((real *)result)[i] = step->op == GP_SDF_RAND ? hash_to_unit(a[i]) : hash_pair(a[i], b[i]);
  }
}
