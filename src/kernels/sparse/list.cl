// The first launch of sparse.cl. A group takes a row of A, 32 steps for each work-item at a time.
// Neighbours read neighbouring elements, and set a bit for each event. Each work-item then writes
// out the events of one word of those bits, which keeps them in the order of k.

// By its bits, since a device that flushes denormals finds them equal to zero, and NaN is an event.
INLINE bool is_event(number value) {
#if REAL_BITS == 64
  const ELEMENT_OF(ulong) magnitude = ELEMENT_OF(as_ulong)(value) << 1;
#else
  const ELEMENT_OF(uint) magnitude = ELEMENT_OF(as_uint)(value) << 1;
#endif
#if COMPLEX
  return (magnitude.s0 | magnitude.s1) != 0;
#else
  return magnitude != 0;
#endif
}

// OpenCL C 1.1 has no popcount.
INLINE int bits_in(uint word) {
  word -= word >> 1 & 0x55555555u;
  word = (word & 0x33333333u) + (word >> 2 & 0x33333333u);
  return ((word + (word >> 4)) & 0x0f0f0f0fu) * 0x01010101u >> 24;
}

// Bit i says whether the step `i * LIST_ITEMS` past `first` is an event.
INLINE uint find_events(const Product* p, int row, int first) {
  uint found = 0;
#pragma unroll 16
  for (int i = 0; i < 32; ++i) {
    const int step = first + i * LIST_ITEMS;
    const number value =
        read_element(&p->a, row * p->a.row_stride + min(step, p->k - 1) * p->a.col_stride);
    found |= (uint)(step < p->k && is_event(value)) << i;
  }
  return found;
}

INLINE int lowest_bit(uint word) { return bits_in(~word & (word - 1)); }

// Turns the bits that each work-item found into those of 32 steps in a row. Gives the work-item's
// own word, and adds the group's events before that word and in all to the two counts.
// It needs no atomics, on which Clover crashes.
INLINE uint sort_events(uint found, __local uint* words, int* before, int* total) {
#if LIST_ITEMS == 1
  *total += bits_in(found);
  return found;
#else
  const int item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  words[item] = found;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint own = 0;
  for (uint bit = 0; bit < 32; ++bit) {
    const uint step = 32 * item + bit;
    own |= (words[step % LIST_ITEMS] >> step / LIST_ITEMS & 1) << bit;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  words[item] = bits_in(own);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int other = 0; other < LIST_ITEMS; ++other) {
    *before += other < item ? words[other] : 0;
    *total += words[other];
  }
  return own;
#endif
}

SPARSE_KERNEL(LIST_ITEMS) list(PRODUCT_ARGUMENTS, __global int* scratch) {
  __local uint words[LIST_ITEMS];
  const Product p = READ_PRODUCT(0);
  const Lists lists = lists_in(scratch, &p);
  const int item = get_local_id(0);
  FOR_EACH_TASK(row, p.m) {
    int total = 0;
    for (int first = 0; first < p.k; first += 32 * LIST_ITEMS) {
      int place = total;
      uint own = sort_events(find_events(&p, row, first + item), words, &place, &total);
      for (; own != 0; own &= own - 1, ++place) {
        const int step = first + 32 * item + lowest_bit(own);
        lists.steps[row * lists.pitch + place] = step;
        lists.values[row * lists.pitch + place] =
            read_element(&p.a, row * p.a.row_stride + step * p.a.col_stride);
      }
    }
    if (item == 0) lists.counts[row] = total;
  }
}
