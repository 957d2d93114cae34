// Atomics on int, gp_index, float and double under CUDA and HIP. Each gives the value that the
// target had. Include portable.h instead.
#ifndef GP_PORTABLE_GPU_ATOMICS_H
#define GP_PORTABLE_GPU_ATOMICS_H

template <int size> struct gp_word_of { typedef unsigned type; };

template <> struct gp_word_of<8> { typedef unsigned long long type; };

template <class T> union gp_atomic_word {
  typedef T value_type; // As a parameter's type, it leaves T to be deduced from the target.
  typedef typename gp_word_of<sizeof(T)>::type bits_type;
  T value;
  bits_type bits;
};

#define GP_VALUE_OF(T) typename gp_atomic_word<T>::value_type

// Stores `value` if the target has the bits of `expected`.
template <class T>
GP_DEVICE GP_INLINE T gp_atomic_compare_exchange(T *target, GP_VALUE_OF(T) expected,
                                                 GP_VALUE_OF(T) value) {
  gp_atomic_word<T> old = {expected}, next = {value};
  old.bits = atomicCAS((decltype(old.bits) *)target, old.bits, next.bits);
  return old.value;
}

template <class T> GP_DEVICE GP_INLINE T gp_atomic_exchange(T *target, GP_VALUE_OF(T) value) {
  gp_atomic_word<T> word = {value};
  word.bits = atomicExch((decltype(word.bits) *)target, word.bits);
  return word.value;
}

template <class T> GP_DEVICE GP_INLINE T gp_atomic_add(T *target, GP_VALUE_OF(T) value) {
  return atomicAdd(target, value);
}

GP_DEVICE GP_INLINE gp_index gp_atomic_add(gp_index *target, gp_index value) {
  return (gp_index)atomicAdd((unsigned long long *)target, (unsigned long long)value);
}

template <class T> GP_DEVICE GP_INLINE T gp_atomic_extreme(T *target, T value, bool is_least) {
  gp_atomic_word<T> seen = {*(volatile T *)target};
  while (is_least ? value < seen.value : value > seen.value) {
    const gp_atomic_word<T> found = {gp_atomic_compare_exchange(target, seen.value, value)};
    if (found.bits == seen.bits) {
      break;
    }
    seen = found;
  }
  return seen.value;
}

template <class T> GP_DEVICE GP_INLINE T gp_atomic_min(T *target, GP_VALUE_OF(T) value) {
  return gp_atomic_extreme(target, value, true);
}

template <class T> GP_DEVICE GP_INLINE T gp_atomic_max(T *target, GP_VALUE_OF(T) value) {
  return gp_atomic_extreme(target, value, false);
}

#undef GP_VALUE_OF

#endif
