#include "tape/compile/formula.h"

#include "base/alloc.h"

#include <stdlib.h>

struct gp_variant {
  gp_variant *next;
  gp_tape *tape;
  gp_variant_key key;
};

gp_status gp_formula_create(gp_graph *graph, int argument_count, gp_formula **formula) {
  if (argument_count < graph->input_count || argument_count > GP_MAX_ARGUMENTS) {
    return gp_fail(GP_ERROR_ARGUMENT, "a formula can have at most %d arguments, got %d",
                   GP_MAX_ARGUMENTS, argument_count);
  }
  if (graph->output_count < 1 || graph->output_count >= GP_MAX_MAP_ARRAYS) {
    return gp_fail(GP_ERROR_ARGUMENT, "a formula can have 1 to %d results, got %d",
                   GP_MAX_MAP_ARRAYS - 1, graph->output_count);
  }
  const gp_node_id zero = gp_graph_append(graph, (gp_node){.op = GP_OP_CONSTANT, .dtype = GP_I64});
  for (int k = 0; k < graph->output_count; k++) {
    gp_graph_binary(graph, GP_OP_NE, graph->outputs[k], zero);
  }
  GP_TRY(graph->status);
  GP_TRY(GP_ALLOC(*formula, 1));
  **formula = (gp_formula){.graph = *graph,
                           .argument_count = argument_count,
                           .first_test = zero + 1,
                           .result_count = graph->output_count};
  for (int i = 0; i < graph->node_count; i++) {
    (*formula)->noise_count +=
        graph->nodes[i].op == GP_OP_UNIFORM || graph->nodes[i].op == GP_OP_NORMAL;
  }
  *graph = (gp_graph){0};
  return GP_OK;
}

gp_status gp_formula_create_with_grids(gp_graph *graph, int argument_count,
                                       const gp_grid_uses *grids, gp_formula **formula) {
  GP_TRY(gp_check_grid_uses(graph, argument_count, grids));
  GP_TRY(gp_formula_create(graph, argument_count, formula));
  (*formula)->grids = *grids;
  (*formula)->result_count -= gp_deposited_outputs(grids);
  return GP_OK;
}

void gp_formula_destroy(gp_formula *formula) {
  while (formula->variants != NULL) {
    gp_variant *variant = formula->variants;
    formula->variants = variant->next;
    gp_tape_destroy(variant->tape);
    free(variant);
  }
  gp_graph_release(&formula->graph);
  free(formula);
}

static bool keys_match(const gp_formula *formula, const gp_variant_key *a,
                       const gp_variant_key *b) {
  bool match = a->only_output == b->only_output && a->tests_nonzero == b->tests_nonzero;
  for (int k = 0; k < formula->argument_count; k++) {
    match &= a->inputs[k].dtype == b->inputs[k].dtype &&
             a->inputs[k].is_scalar == b->inputs[k].is_scalar;
  }
  for (int k = 0; match && k < (a->only_output < 0 ? formula->graph.output_count : 1); k++) {
    match = a->outputs[k] == b->outputs[k];
  }
  return match;
}

static gp_status compile(const gp_formula *formula, const gp_variant_key *key, gp_tape **tape) {
  gp_graph graph = formula->graph;
  gp_node_id only;
  if (key->only_output >= 0) {
    only = key->tests_nonzero ? formula->first_test + key->only_output
                              : graph.outputs[key->only_output];
    graph.outputs = &only;
    graph.output_count = 1;
  }
  const gp_signature signature = {.inputs = key->inputs,
                                  .input_count = formula->argument_count,
                                  .outputs = key->outputs[0] == GP_OWN_DTYPE ? NULL : key->outputs};
  GP_TRY(gp_tape_compile(&graph, &signature, tape));
  const int ends = (*tape)->program.input_count + (*tape)->program.output_count;
  if (ends > GP_MAX_MAP_ARRAYS) {
    gp_tape_destroy(*tape);
    return gp_fail(GP_ERROR_ARGUMENT,
                   "a formula can take at most %d arrays, its results and random numbers included, "
                   "and a complex one counts twice; this one has %d",
                   GP_MAX_MAP_ARRAYS, ends);
  }
  for (int i = 0; i < (*tape)->program.length; i++) {
    (*tape)->may_fault |= (*tape)->program.instructions[i].op == (int)GP_OP_INSIDE;
  }
  return GP_OK;
}

gp_status gp_formula_tape(gp_formula *formula, const gp_variant_key *key, gp_tape **tape) {
  gp_variant **link = &formula->variants;
  while (*link != NULL && !keys_match(formula, &(*link)->key, key)) {
    link = &(*link)->next;
  }
  gp_variant *variant = *link;
  if (variant != NULL && (variant == formula->variants || variant == formula->variants->next)) {
    *tape = variant->tape; // A reduction takes turns with two.
    return GP_OK;
  }
  if (variant != NULL) {
    *link = variant->next;
  } else {
    GP_TRY(GP_ALLOC(variant, 1));
    variant->key = *key;
    const gp_status status = compile(formula, key, &variant->tape);
    if (status != GP_OK) {
      free(variant);
      return status;
    }
  }
  variant->next = formula->variants;
  formula->variants = variant;
  *tape = variant->tape;
  return GP_OK;
}
