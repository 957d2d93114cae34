// A shape's programs at one point, on a GPU.
// Needs GP_SINGLE_PRECISION for f32. Defines `interpret`, and two that take fewer registers:
// interpret_member runs no unions, and interpret_lean no meshes either.
#include "geometry/kernels/point.h"
#include "tape/run/thread.h"

#ifdef GP_SINGLE_PRECISION
#define REAL_NAME f32
#else
#define REAL_NAME f64
#endif

struct member_runner {
  const gp_sdf_block *block;
  gp_spills spills;
};

typedef struct evaluation {
  member_runner *members;
  vec3 at, results;
  // A gradient's three parts are asked for one after another.
  unsigned gradient_key;
  vec3 gradient_at, gradient;
} evaluation;

// The results start negative, which is what the empty program of a tile that is inside gives.
PORTABLE evaluation start_evaluation(member_runner *members, vec3 at) {
  const evaluation started = {members, at, {-1, 0, 0}, ~0U, {0, 0, 0}, {0, 0, 0}};
  return started;
}

PORTABLE real component(vec3 vector, int axis) {
  return axis == 0 ? vector.x : axis == 1 ? vector.y : vector.z;
}

PORTABLE void set_component(vec3 *vector, int axis, real value) {
  *vector = make_vec3(axis == 0 ? value : vector->x, axis == 1 ? value : vector->y,
                      axis == 2 ? value : vector->z);
}

PORTABLE bool recalls_gradient(const evaluation *e, const gp_instruction *step, vec3 p) {
  return e->gradient_key == step->payload >> 2 && e->gradient_at.x == p.x &&
         e->gradient_at.y == p.y && e->gradient_at.z == p.z;
}

// Gives the part that the instruction asks for.
PORTABLE real note_gradient(evaluation *e, const gp_instruction *step, vec3 p, vec3 gradient) {
  e->gradient_key = step->payload >> 2;
  e->gradient_at = p;
  e->gradient = gradient;
  return component(gradient, (int)(step->payload & 3));
}

// Whether the instruction needs a search of that kind of hierarchy, for its value or its gradient.
PORTABLE bool searches(const evaluation *e, const gp_instruction *step, vec3 p, int op) {
  return step->op == op || (step->op == GP_SDF_SLOPE && slope_op(step->payload) == op &&
                            !recalls_gradient(e, step, p));
}

PORTABLE unsigned part_of(const gp_instruction *step) {
  return step->op == GP_SDF_SLOPE ? step->payload >> 4 : step->payload;
}

PORTABLE real operate_lean(evaluation *e, const gp_instruction *step, vec3 p) {
  const gp_sdf_block *block = e->members->block;
  switch (step->op) {
  case GP_SDF_PRIMITIVE: {
    const real *record = sdf_numbers(block) + step->payload;
    return primitive_distance((int)record[0], record, p);
  }
  case GP_SDF_NOISE: {
    vec3 unused;
    return noise(step->payload, p, &unused);
  }
  case GP_SDF_SLOPE:
    return note_gradient(e, step, p,
                         recalls_gradient(e, step, p) ? e->gradient
                                                      : simple_gradient(block, step->payload, p));
  case GP_SDF_SMOOTH_MIN:
    return smooth_min(p.x, p.y, p.z);
  case GP_SDF_NUMBER:
    return sdf_numbers(block)[step->payload];
  case GP_SDF_RAND:
    return hash_to_unit(p.x);
  default:
    return hash_pair(p.x, p.y);
  }
}

// Each search is out of line, and leaves the evaluation in memory. So a kernel's registers are
// those of its hungriest search, and not the sum of all that is under way.
GP_DEVICE static GP_NOINLINE real search_mesh(evaluation *e, const gp_instruction *step, vec3 p) {
  const gp_mesh_sdf *mesh = sdf_mesh(e->members->block, part_of(step));
  mesh_memory memory = no_mesh_memory();
  const real value = mesh_distance(mesh, p, &memory);
  return step->op == GP_SDF_SLOPE ? note_gradient(e, step, p, mesh_gradient(mesh, &memory)) : value;
}

GP_DEVICE static GP_NOINLINE real operate_apart(evaluation *e, const gp_instruction *step, vec3 p) {
  return operate_lean(e, step, p);
}

PORTABLE real operate_in_member(evaluation *e, const gp_instruction *step, vec3 p) {
  return searches(e, step, p, GP_SDF_MESH) ? search_mesh(e, step, p) : operate_apart(e, step, p);
}

#define GP_THREAD_RUN interpret_lean
#define GP_THREAD_TYPE REAL_NAME
#define GP_THREAD_POINT evaluation
#define GP_THREAD_INPUT(e, number) component((e)->at, number)
#define GP_THREAD_OUTPUT(e, number, value) set_component(&(e)->results, number, value)
#define GP_THREAD_FAMILY(e, step, a, b, c) operate_lean(e, step, make_vec3(a, b, c))
#include "tape/run/thread.inc"

#define GP_THREAD_RUN interpret_member
#define GP_THREAD_TYPE REAL_NAME
#define GP_THREAD_POINT evaluation
#define GP_THREAD_INPUT(e, number) component((e)->at, number)
#define GP_THREAD_OUTPUT(e, number, value) set_component(&(e)->results, number, value)
#define GP_THREAD_FAMILY(e, step, a, b, c) operate_in_member(e, step, make_vec3(a, b, c))
#include "tape/run/thread.inc"

GP_DEVICE static GP_NOINLINE void run_member(member_runner *runner, const gp_routine *routine,
                                             vec3 point, real *results) {
  const gp_program program = gp_routine_program(runner->block, routine);
  evaluation e = start_evaluation(runner, point);
  interpret_member(&program, 0, runner->spills, &e);
  for (int k = 0; k < routine->output_count; k++) {
    results[k] = component(e.results, k);
  }
}

GP_DEVICE static GP_NOINLINE real search_union(evaluation *e, const gp_instruction *step, vec3 p) {
  const gp_sdf_block *block = e->members->block;
  const gp_union *of = sdf_union(block, part_of(step));
  int least;
  const real value = union_distance(block, of, e->members, p, REAL_INFINITY, &least);
  return step->op == GP_SDF_UNION
             ? value
             : note_gradient(e, step, p, union_gradient(block, of, e->members, p, least));
}

PORTABLE real operate(evaluation *e, const gp_instruction *step, vec3 p) {
  return searches(e, step, p, GP_SDF_UNION) ? search_union(e, step, p)
                                            : operate_in_member(e, step, p);
}

#define GP_THREAD_RUN interpret
#define GP_THREAD_TYPE REAL_NAME
#define GP_THREAD_POINT evaluation
#define GP_THREAD_INPUT(e, number) component((e)->at, number)
#define GP_THREAD_OUTPUT(e, number, value) set_component(&(e)->results, number, value)
#define GP_THREAD_FAMILY(e, step, a, b, c) operate(e, step, make_vec3(a, b, c))
#include "tape/run/thread.inc"
