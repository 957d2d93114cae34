// Moves values between the global vectors and a batch's slots, on a CPU.
#include "fem/kernels/hanging.inc"

enum { ITEM_SIZE = LANES + 1, ITEM_LOOKAHEAD = 64 * ITEM_SIZE };

typedef real real_pair __attribute__((vector_size(2 * sizeof(real)), aligned(sizeof(real))));

#if LANES == 2
#define FOR_LANES(term) term(0), term(1)
#elif LANES == 4
#define FOR_LANES(term) term(0), term(1), term(2), term(3)
#elif LANES == 8
#define FOR_LANES(term) term(0), term(1), term(2), term(3), term(4), term(5), term(6), term(7)
#else
#define FOR_LANES(term)                                                                            \
  term(0), term(1), term(2), term(3), term(4), term(5), term(6), term(7), term(8), term(9),        \
      term(10), term(11), term(12), term(13), term(14), term(15)
#endif

SPECIALIZED value gather_single(const real *x, const unsigned *dofs) {
#define ELEMENT(lane) x[dofs[lane]]
  return (value){FOR_LANES(ELEMENT)};
#undef ELEMENT
}

SPECIALIZED void add_pair(real *to, real_pair pair) {
  *(real_pair *)to += pair;
}

#if defined(__AVX2__) && LANES == 4
// The default case on most machines, where compilers don't find the short transposition.
SPECIALIZED void gather_pair(const real *x, const unsigned *dofs, value *first, value *second) {
  const value even = _mm256_loadu2_m128d(x + dofs[2], x + dofs[0]);
  const value odd = _mm256_loadu2_m128d(x + dofs[3], x + dofs[1]);
  *first = _mm256_unpacklo_pd(even, odd);
  *second = _mm256_unpackhi_pd(even, odd);
}

SPECIALIZED void scatter_pair(real *y, const unsigned *dofs, const value *first,
                              const value *second) {
  const value even = _mm256_unpacklo_pd(*first, *second);
  const value odd = _mm256_unpackhi_pd(*first, *second);
  add_pair(y + dofs[0], _mm256_castpd256_pd128(even));
  add_pair(y + dofs[1], _mm256_castpd256_pd128(odd));
  add_pair(y + dofs[2], _mm256_extractf128_pd(even, 1));
  add_pair(y + dofs[3], _mm256_extractf128_pd(odd, 1));
}
#else
SPECIALIZED void gather_pair(const real *x, const unsigned *dofs, value *first, value *second) {
  const value values[2] = {gather_single(x, dofs), gather_single(x + 1, dofs)};
  *first = values[0];
  *second = values[1];
}

SPECIALIZED void scatter_pair(real *y, const unsigned *dofs, const value *first,
                              const value *second) {
  UNROLLED
  for (int lane = 0; lane < LANES; lane++) {
    add_pair(y + dofs[lane], (real_pair){(*first)[lane], (*second)[lane]});
  }
}
#endif

static inline bool takes_part(unsigned entry, const gp_vector_access *access) {
  return access->constrained ? !(entry & GP_ENTRY_DIRICHLET) : entry != GP_ENTRY_ABSENT;
}

static inline bool is_copied(unsigned entry, const gp_vector_access *access) {
  return access->copies_fixed && entry != GP_ENTRY_ABSENT && (entry & GP_ENTRY_DIRICHLET);
}

static void resolve_batch(const gp_cell_table *table, gp_index batch, int transposed,
                          value *slots) {
  const int nodes = gp_tensor_size(table->dim, table->axis_nodes);
  for (int lane = 0; lane < LANES; lane++) {
    const int mask = table->masks[batch * LANES + lane];
    for (int component = 0; mask != 0 && component < table->components; component++) {
      resolve_cell(table->lower_half, table->dim, mask, transposed, LANES,
                   lanes_of(slots + component * nodes) + lane);
    }
  }
}

static void gather(const gp_cell_table *table, const gp_vector_access *access, gp_index batch,
                   const real *x, value *slots) {
  const gp_batch_items items = table->batches[batch];
  const unsigned *item = table->entries + items.start;
  for (int i = 0; i < items.pairs; i++, item += ITEM_SIZE) {
    __builtin_prefetch(item + ITEM_LOOKAHEAD);
    gather_pair(x, item, &slots[item[LANES] & 0xffff], &slots[item[LANES] >> 16]);
  }
  for (int i = 0; i < items.singles; i++, item += ITEM_SIZE) {
    __builtin_prefetch(item + ITEM_LOOKAHEAD);
    slots[item[LANES]] = gather_single(x, item);
  }
  for (int i = 0; i < items.flagged; i++, item += ITEM_SIZE) {
#define ELEMENT(lane) takes_part(item[lane], access) ? x[item[lane] & GP_ENTRY_INDEX] : 0
    slots[item[LANES]] = (value){FOR_LANES(ELEMENT)};
#undef ELEMENT
  }
  if (table->masks != NULL) {
    resolve_batch(table, batch, 0, slots);
  }
}

static void add_atomically(real *to, real amount) {
  real old;
  real sum;
  __atomic_load(to, &old, __ATOMIC_RELAXED);
  do {
    sum = old + amount;
  } while (!__atomic_compare_exchange(to, &old, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
}

static void scatter_atomically(const gp_cell_table *table, const gp_vector_access *access,
                               gp_index batch, const value *slots, const real *x, real *y) {
  const gp_batch_items items = table->batches[batch];
  const unsigned *item = table->entries + items.start;
  for (int i = 0; i < items.pairs + items.singles + items.flagged; i++, item += ITEM_SIZE) {
    for (int lane = 0; lane < LANES; lane++) {
      const unsigned dof = item[lane] & GP_ENTRY_INDEX;
      if (takes_part(item[lane], access)) {
        add_atomically(y + dof, slots[item[LANES] & 0xffff][lane]);
      } else if (is_copied(item[lane], access)) {
        real fixed = x[dof]; // NOLINT(clang-analyzer-core.NullDereference): see scatter.
        __atomic_store(y + dof, &fixed, __ATOMIC_RELAXED);
      }
      if (i < items.pairs) {
        add_atomically(y + item[lane] + 1, slots[item[LANES] >> 16][lane]);
      }
    }
  }
}

// Changes the slots. `x` matters only if the access copies fixed DoFs.
static void scatter(const gp_cell_table *table, const gp_vector_access *access, gp_index batch,
                    value *slots, const real *x, real *y) {
  if (table->masks != NULL) {
    resolve_batch(table, batch, 1, slots);
  }
  if (access->atomic) {
    scatter_atomically(table, access, batch, slots, x, y);
    return;
  }
  const gp_batch_items items = table->batches[batch];
  const unsigned *item = table->entries + items.start;
  for (int i = 0; i < items.pairs; i++, item += ITEM_SIZE) {
    scatter_pair(y, item, &slots[item[LANES] & 0xffff], &slots[item[LANES] >> 16]);
  }
  for (int i = 0; i < items.singles; i++, item += ITEM_SIZE) {
    const real *sums = lanes_of(&slots[item[LANES]]);
    UNROLLED
    for (int lane = 0; lane < LANES; lane++) {
      y[item[lane]] += sums[lane];
    }
  }
  for (int i = 0; i < items.flagged; i++, item += ITEM_SIZE) {
    for (int lane = 0; lane < LANES; lane++) {
      const unsigned dof = item[lane] & GP_ENTRY_INDEX;
      if (takes_part(item[lane], access)) {
        y[dof] += slots[item[LANES]][lane];
      } else if (is_copied(item[lane], access)) {
        y[dof] = x[dof]; // NOLINT(clang-analyzer-core.NullDereference): see above.
      }
    }
  }
}
