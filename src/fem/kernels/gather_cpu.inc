// Moves values between the global vectors and a batch's slots, on a CPU.
// Needs hanging.inc and runs_cpu.inc. Defines gather and scatter.

static inline bool takes_part(unsigned entry, const gp_vector_access *access) {
  return access->constrained ? !(entry & GP_ENTRY_DIRICHLET) : entry != GP_ENTRY_ABSENT;
}

static inline bool is_copied(unsigned entry, const gp_vector_access *access) {
  return access->copies_fixed && entry != GP_ENTRY_ABSENT && (entry & GP_ENTRY_DIRICHLET);
}

static void resolve_batch(const gp_cell_table *table, gp_index batch, int transposed,
                          value *slots) {
  for (int lane = 0; lane < LANES; lane++) {
    const int mask = table->masks[batch * LANES + lane];
    if (mask != 0) {
      resolve_cell(table->lower_half, table->dim, mask, transposed, table->components, LANES,
                   lanes_of(slots) + lane);
    }
  }
}

__attribute__((unused)) static void gather(const gp_cell_table *table,
                                           const gp_vector_access *access, gp_index batch,
                                           const real *x, value *slots) {
  const gp_batch_runs runs = table->batches[batch];
  const unsigned *run = table->entries + runs.start;
  for (int i = 0; i < runs.counts[GP_QUAD]; i++, run += QUAD_SIZE) {
    __builtin_prefetch(run + ITEM_LOOKAHEAD);
    gather_quad(x, run, slots);
  }
  for (int i = 0; i < runs.counts[GP_PAIR]; i++, run += ITEM_SIZE) {
    __builtin_prefetch(run + ITEM_LOOKAHEAD);
    gather_pair(x, run, slot_of(slots, run, 0), slot_of(slots, run, 1));
  }
  for (int i = 0; i < runs.counts[GP_SINGLE]; i++, run += ITEM_SIZE) {
    __builtin_prefetch(run + ITEM_LOOKAHEAD);
    *slot_of(slots, run, 0) = gather_single(x, run);
  }
  for (int i = 0; i < runs.counts[GP_FLAGGED]; i++, run += ITEM_SIZE) {
#define ELEMENT(lane) takes_part(run[lane], access) ? x[run[lane] & GP_ENTRY_INDEX] : 0
    *slot_of(slots, run, 0) = (value){FOR_LANES(ELEMENT)};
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

static void add_slot_atomically(const gp_vector_access *access, const unsigned *entries,
                                const value *sums, const real *x, real *y) {
  for (int lane = 0; lane < LANES; lane++) {
    const unsigned dof = entries[lane] & GP_ENTRY_INDEX;
    if (takes_part(entries[lane], access)) {
      add_atomically(y + dof, (*sums)[lane]);
    } else if (is_copied(entries[lane], access)) {
      real fixed = x[dof]; // NOLINT(clang-analyzer-core.NullDereference): see scatter.
      __atomic_store(y + dof, &fixed, __ATOMIC_RELAXED);
    }
  }
}

static void scatter_atomically(const gp_cell_table *table, const gp_vector_access *access,
                               gp_index batch, value *slots, const real *x, real *y) {
  const gp_batch_runs *runs = &table->batches[batch];
  const unsigned *run = table->entries + runs->start;
  for (gp_run_kind kind = 0; kind < GP_RUN_KINDS; kind++) {
    for (int i = 0; i < runs->counts[kind]; i++, run += gp_run_size(kind, LANES)) {
      for (int number = 0; number < gp_run_width(kind); number++) {
        add_slot_atomically(access, run, slot_of(slots, run, number), x, y + number);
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
  const gp_batch_runs runs = table->batches[batch];
  const unsigned *run = table->entries + runs.start;
  for (int i = 0; i < runs.counts[GP_QUAD]; i++, run += QUAD_SIZE) {
    scatter_quad(y, run, slots);
  }
  for (int i = 0; i < runs.counts[GP_PAIR]; i++, run += ITEM_SIZE) {
    scatter_pair(y, run, slot_of(slots, run, 0), slot_of(slots, run, 1));
  }
  for (int i = 0; i < runs.counts[GP_SINGLE]; i++, run += ITEM_SIZE) {
    scatter_single(y, run, slot_of(slots, run, 0));
  }
  for (int i = 0; i < runs.counts[GP_FLAGGED]; i++, run += ITEM_SIZE) {
    for (int lane = 0; lane < LANES; lane++) {
      const unsigned dof = run[lane] & GP_ENTRY_INDEX;
      if (takes_part(run[lane], access)) {
        y[dof] += (*slot_of(slots, run, 0))[lane];
      } else if (is_copied(run[lane], access)) {
        y[dof] = x[dof]; // NOLINT(clang-analyzer-core.NullDereference): see above.
      }
    }
  }
}
