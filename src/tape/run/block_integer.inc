// The block interpreter's loops for one integer type. Unused operands count as uniform.
// Needs DEFINE_LOOP, loop_table and TYPED, which it undefines. Defines TYPED(loops).

#define INTEGER(name, expression)                                                                  \
  DEFINE_LOOP(TYPED(name), TYPED(type), TYPED(type),                                               \
              (GP_OP_##name < GP_OP_ADD) * 2 + (GP_OP_##name < GP_OP_WHERE) * 4, expression)       \
  DEFINE_LOOP(TYPED(name##_2), TYPED(type), TYPED(type), 2 + (GP_OP_##name < GP_OP_WHERE) * 4,     \
              expression)
#include "tape/operations/integer_operations.inc"
DEFINE_LOOP(TYPED(COPY_1), TYPED(type), TYPED(type), 7, a)

static loop_table TYPED(loops) = {
#define INTEGER(name, expression) [GP_OP_##name] = {TYPED(name), [2] = TYPED(name##_2)},
#include "tape/operations/integer_operations.inc"
    [GP_OP_COPY][1] = TYPED(COPY_1), // The supported machines are little-endian.
};

#undef TYPED
