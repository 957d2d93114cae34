// Moves the values of one run of a CPU's table: see gp_run_kind.
// Needs on_cpu.inc. Defines the gather and the scatter of a single, a pair and a quad.

enum { ITEM_SIZE = LANES + 1, QUAD_SIZE = LANES + 2, ITEM_LOOKAHEAD = 64 * ITEM_SIZE };

typedef real real_pair __attribute__((vector_size(2 * sizeof(real)), aligned(sizeof(real))));
typedef real real_quad __attribute__((vector_size(4 * sizeof(real)), aligned(sizeof(real))));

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

// Loads and stores limit a quad, so its indices and its slots are read several at a time.
SPECIALIZED size_t field_of(const unsigned *entries, int bits, int number) {
  _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first field is the lowest");
  uint64_t word;
  memcpy(&word, entries + number * bits / 64 * 2, sizeof word);
  return word >> number * bits % 64 & ((1ULL << bits) - 1);
}

SPECIALIZED value *slot_of(value *slots, const unsigned *run, int number) {
  uint16_t offset;
  memcpy(&offset, (const char *)(run + LANES) + number * sizeof offset, sizeof offset);
  return (value *)(lanes_of(slots) + offset);
}

SPECIALIZED value gather_single(const real *x, const unsigned *dofs) {
#define ELEMENT(lane) x[dofs[lane]]
  return (value){FOR_LANES(ELEMENT)};
#undef ELEMENT
}

SPECIALIZED void scatter_single(real *y, const unsigned *dofs, const value *sums) {
  UNROLLED
  for (int lane = 0; lane < LANES; lane++) {
    y[dofs[lane]] += ((const real *)sums)[lane];
  }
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
#elif defined(__AVX512F__) && LANES == 8
SPECIALIZED value load_alternate_pairs(const real *x, const unsigned *dofs) {
  return _mm512_insertf64x4(_mm512_castpd256_pd512(_mm256_loadu2_m128d(x + dofs[2], x + dofs[0])),
                            _mm256_loadu2_m128d(x + dofs[6], x + dofs[4]), 1);
}

SPECIALIZED void gather_pair(const real *x, const unsigned *dofs, value *first, value *second) {
  const value even = load_alternate_pairs(x, dofs), odd = load_alternate_pairs(x, dofs + 1);
  *first = _mm512_unpacklo_pd(even, odd);
  *second = _mm512_unpackhi_pd(even, odd);
}

SPECIALIZED void scatter_pair(real *y, const unsigned *dofs, const value *first,
                              const value *second) {
  const value mixed[2] = {_mm512_unpacklo_pd(*first, *second), _mm512_unpackhi_pd(*first, *second)};
  UNROLLED
  for (int lane = 0; lane < LANES; lane++) {
    add_pair(y + dofs[lane], (real_pair){mixed[lane % 2][lane & ~1], mixed[lane % 2][lane | 1]});
  }
}
#elif defined(__AVX2__) && defined(GP_FEM_F32)
// A pair of floats moves as one double. These instructions shuffle within groups of four lanes.
#if LANES == 16
#define IN_QUADS(instruction) _mm512_##instruction
#else
#define IN_QUADS(instruction) _mm256_##instruction
#endif

typedef double __attribute__((may_alias, aligned(sizeof(real)))) packed_pair;

SPECIALIZED void gather_pair(const real *x, const unsigned *dofs, value *first, value *second) {
  gp_vector_f64 halves[2];
  UNROLLED
  for (int half = 0; half < 2; half++) {
#define PAIR(number) *(const packed_pair *)(x + dofs[(number) / 2 * 4 + (number) % 2 + 2 * half])
    halves[half] = (gp_vector_f64) {
      PAIR(0), PAIR(1), PAIR(2), PAIR(3),
#if LANES == 16
          PAIR(4), PAIR(5), PAIR(6), PAIR(7)
#endif
    };
#undef PAIR
  }
  *first = IN_QUADS(shuffle_ps)((value)halves[0], (value)halves[1], 0x88);
  *second = IN_QUADS(shuffle_ps)((value)halves[0], (value)halves[1], 0xdd);
}

SPECIALIZED void scatter_pair(real *y, const unsigned *dofs, const value *first,
                              const value *second) {
  value mixed[2] = {IN_QUADS(unpacklo_ps)(*first, *second), IN_QUADS(unpackhi_ps)(*first, *second)};
  __asm__("" : "+m"(mixed)); // Loading a pair is cheaper than extracting it.
  UNROLLED
  for (int lane = 0; lane < LANES; lane++) {
    const real *pair = lanes_of(&mixed[lane / 2 % 2]) + lane / 4 * 4 + lane % 2 * 2;
    add_pair(y + dofs[lane], *(const real_pair *)pair);
  }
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

#if LANES >= 4
SPECIALIZED void transpose(real_quad *rows) {
  real_quad mixed[4];
  UNROLLED
  for (int i = 0; i < 4; i += 2) {
    const real_quad a = rows[i];
    const real_quad b = rows[i + 1];
#ifdef GP_FEM_F32 // Each type has its own cheap shuffles.
    mixed[i] = (real_quad){a[0], b[0], a[1], b[1]};
    mixed[i + 1] = (real_quad){a[2], b[2], a[3], b[3]};
#else
    mixed[i] = (real_quad){a[0], b[0], a[2], b[2]};
    mixed[i + 1] = (real_quad){a[1], b[1], a[3], b[3]};
#endif
  }
  const int apart = sizeof(real) == sizeof(float) ? 1 : 2;
  UNROLLED
  for (int i = 0; i < 2; i++) {
    const real_quad a = mixed[i];
    const real_quad b = mixed[i + 2];
    rows[2 * i / apart] = (real_quad){a[0], a[1], b[0], b[1]};
    rows[2 * i / apart + apart] = (real_quad){a[2], a[3], b[2], b[3]};
  }
}

SPECIALIZED void find_quad_slots(const unsigned *run, value *slots, real_quad **found) {
  UNROLLED
  for (int i = 0; i < 4; i++) {
    found[i] = (real_quad *)(lanes_of(slots) + field_of(run + LANES, 16, i));
  }
}

SPECIALIZED void gather_quad(const real *x, const unsigned *run, value *slots) {
  real_quad *to[4];
  find_quad_slots(run, slots, to);
  UNROLLED
  for (int quad = 0; quad < LANES / 4; quad++) {
    real_quad rows[4];
    UNROLLED
    for (int i = 0; i < 4; i++) {
      rows[i] = *(const real_quad *)(x + field_of(run, 32, 4 * quad + i));
    }
    transpose(rows);
    UNROLLED
    for (int i = 0; i < 4; i++) {
      to[i][quad] = rows[i];
    }
  }
}

SPECIALIZED void scatter_quad(real *y, const unsigned *run, value *slots) {
  real_quad *from[4];
  find_quad_slots(run, slots, from);
  UNROLLED
  for (int quad = 0; quad < LANES / 4; quad++) {
    real_quad rows[4], *to[4];
    UNROLLED
    for (int i = 0; i < 4; i++) {
      rows[i] = from[i][quad];
      to[i] = (real_quad *)(y + field_of(run, 32, 4 * quad + i));
    }
    transpose(rows);
    UNROLLED
    for (int i = 0; i < 4; i++) {
      *to[i] += rows[i];
    }
  }
}
#else
SPECIALIZED void gather_quad(const real *x, const unsigned *run, value *slots) {
  gather_pair(x, run, slot_of(slots, run, 0), slot_of(slots, run, 1));
  gather_pair(x + 2, run, slot_of(slots, run, 2), slot_of(slots, run, 3));
}

SPECIALIZED void scatter_quad(real *y, const unsigned *run, value *slots) {
  scatter_pair(y, run, slot_of(slots, run, 0), slot_of(slots, run, 1));
  scatter_pair(y + 2, run, slot_of(slots, run, 2), slot_of(slots, run, 3));
}
#endif
