// Packs A and B, as packed.cl describes, in one launch.
//
// A work-item moves blocks of 4 lines by 8 steps of k. A work-group takes a few such quads of lines
// over all of k, since a line's scale depends on all of it. It reads them backwards to find the
// scales and forwards to pack them, so the second pass begins in registers and goes on in cache.
//
// For each of A and B the prelude defines _K_CONTIGUOUS, the direction in which neighbouring
// work-items read, and _ALIGNED, whether 4 elements in that direction make one load.

#include "common/conversions.cl"
#include "common/packed.cl"

#define BLOCK_LINES 4
#define BLOCK_DEPTH 8

#define FOR_EACH_LINE(line) FOR_EACH(line, BLOCK_LINES)
#define FOR_EACH_STEP(step) FOR_EACH(step, BLOCK_DEPTH)

// Scaled lines peak at no less than 2^13 and below 2^15. From SMALL down, the low part is an f16
// denormal, which is off by up to 2^-25. That meets a factor below 2^15, and is doubled for the
// second-order terms.
#define PEAK_EXPONENT 14
#define SMALL 0x1p-2f
#define DOUBT_OF_SMALL 0x1p-9f

#if IS_SCALED
typedef float value;
#define TO_VALUE(element) from_operand(element)
#else
typedef ushort value;
#define TO_VALUE(element) (element)
#endif

#if OPERAND_BYTES == 2
typedef ushort4 operand4;
#endif

typedef struct {
  Input source; // whose rows are its lines
  int lines, k;
  bool k_contiguous, aligned;
  int quads; // in a work-group: a power of two
} Job;

INLINE void load_four(__global const operand* from, value* to, int spacing) {
  const operand4 four = *(__global const operand4*)from;
  to[0] = TO_VALUE(four.s0);
  to[spacing] = TO_VALUE(four.s1);
  to[2 * spacing] = TO_VALUE(four.s2);
  to[3 * spacing] = TO_VALUE(four.s3);
}

INLINE void load_block(const Job* job, int first_line, int first_k,
                       value block[BLOCK_LINES][BLOCK_DEPTH]) {
  const long line_stride = job->source.row_stride, k_stride = job->source.col_stride;
  __global const operand* corner =
      job->source.start + first_line * line_stride + first_k * k_stride;
#if COMPRESSED
  if (is_compressed(&job->source)) {
    FOR_EACH_LINE(line) {
      const int steps = first_line + line < job->lines ? job->k - first_k : 0;
      FOR_EACH_STEP(step) {
        const long distance = (first_line + line) * line_stride + (first_k + step) * k_stride;
        block[line][step] = step < steps ? read_element(&job->source, distance) : 0;
      }
    }
    return;
  }
#endif
#if PTX
  // Else the compiler keeps a pointer for each element of the block, and spills them.
  asm volatile("" : "+l"(corner));
#endif
  if (!job->aligned || first_line + BLOCK_LINES > job->lines || first_k + BLOCK_DEPTH > job->k) {
    FOR_EACH_LINE(line) {
      const int steps = first_line + line < job->lines ? job->k - first_k : 0;
      __global const operand* from = corner;
      FOR_EACH_STEP(step) {
        block[line][step] = TO_VALUE(step < steps ? *from : 0);
        from += k_stride;
      }
      corner += line_stride;
    }
    return;
  }
  if (job->k_contiguous) {
    FOR_EACH_LINE(line) {
      load_four(corner, block[line], 1);
      load_four(corner + 4, block[line] + 4, 1);
      corner += line_stride;
    }
  } else {
    FOR_EACH_STEP(step) {
      load_four(corner, block[0] + step, BLOCK_DEPTH);
      corner += k_stride;
    }
  }
}

INLINE void store_slots(const ushort slots[BLOCK_DEPTH], __global ushort* to) {
  *(__global uint4*)to = (uint4)(upsample(slots[1], slots[0]), upsample(slots[3], slots[2]),
                                 upsample(slots[5], slots[4]), upsample(slots[7], slots[6]));
}

// Packs one line of a block. Returns how many of its elements are small.
INLINE uint pack_line(const value line[BLOCK_DEPTH], float inverse_root, __global ushort* slots,
                      int first_k) {
  uint small = 0;
#if IS_SCALED
  ushort high[BLOCK_DEPTH], low[BLOCK_DEPTH];
  FOR_EACH_STEP(step) {
    const float scaled = line[step] * inverse_root * inverse_root;
    high[step] = round_to_f16(scaled);
    low[step] = round_to_f16(scaled - widen_f16(high[step]));
    small += line[step] != 0 && fabs(scaled) < SMALL;
  }
  if (PACKING == SPLIT) slots += first_k / PACKED_STEP * PACKED_STEP;
  store_slots(high, slots + first_k);
  if (PACKING == SPLIT) store_slots(low, slots + first_k + PACKED_STEP);
#else
  store_slots(line, slots + first_k);
#endif
  return small;
}

// The sum or the maximum of `values` over the work-items that share a quad, which are `quads`
// apart in `rank`. Each of them gets it.
INLINE void combine(bool sums, uint values[BLOCK_LINES], int rank, int quads,
                    __local uint4* exchange) {
  uint4 mine = (uint4)(values[0], values[1], values[2], values[3]);
  exchange[rank] = mine;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int distance = GROUP_SIZE / 2; distance >= quads; distance /= 2) {
    if (rank < distance) {
      mine = sums ? mine + exchange[rank + distance] : max(mine, exchange[rank + distance]);
      exchange[rank] = mine;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  const uint4 all = exchange[rank & (quads - 1)];
  values[0] = all.s0;
  values[1] = all.s1;
  values[2] = all.s2;
  values[3] = all.s3;
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE float power_of_two(int exponent) { return as_float((exponent + 127) << 23); }

// Half the exponent that undoes the scaling of a line, from the bits of its largest magnitude.
INLINE int root_exponent(uint peak) {
  const int exponent = peak >> 23 != 0 ? (int)(peak >> 23) - 127 : -118 - (int)clz(peak);
  return (exponent - PEAK_EXPONENT + 1) >> 1;
}

INLINE float doubt_of(uint peak, uint small) {
  if (peak >= as_uint(INFINITY)) return NAN;
  return peak == 0 ? -INFINITY : small * DOUBT_OF_SMALL;
}

INLINE void pack_lines(const Job* job, int group, Packed to, __local uint4* exchange) {
  const int item = get_local_id(0), blocks_in_sweep = GROUP_SIZE / job->quads;
  const int quad = job->k_contiguous ? item / blocks_in_sweep : item % job->quads;
  const int place = job->k_contiguous ? item % blocks_in_sweep : item / job->quads;
  const int rank = place * job->quads + quad;
  const int first_line = (group * job->quads + quad) * BLOCK_LINES;
  const int first_k = place * BLOCK_DEPTH, sweep = blocks_in_sweep * BLOCK_DEPTH;
  const int padded_k = (job->k + PACKED_STEP - 1) / PACKED_STEP * PACKED_STEP;

  // As integers, magnitudes keep their order, and Inf and NaN come out on top.
  value block[BLOCK_LINES][BLOCK_DEPTH];
  uint peaks[BLOCK_LINES], small[BLOCK_LINES];
  FOR_EACH_LINE(line) peaks[line] = small[line] = 0;
#if IS_SCALED
  for (int at = first_k + max(job->k - 1 - first_k, 0) / sweep * sweep; at >= 0; at -= sweep) {
    load_block(job, first_line, at, block);
    FOR_EACH_LINE(line) {
      FOR_EACH_STEP(step) peaks[line] = max(peaks[line], as_uint(block[line][step]) & INT_MAX);
    }
  }
  combine(false, peaks, rank, job->quads, exchange);
#endif

  for (int at = first_k; at < padded_k; at += sweep) {
    if (!IS_SCALED || at != first_k) load_block(job, first_line, at, block);
    FOR_EACH_LINE(line) {
      if (first_line + line >= job->lines) continue;
      small[line] += pack_line(block[line], power_of_two(-root_exponent(peaks[line])),
                               to.slots + (first_line + line) * to.pitch, at);
    }
  }

  if (PACKING == SPLIT) combine(true, small, rank, job->quads, exchange);
  FOR_EACH_LINE(line) {
    if (!IS_SCALED || place != 0 || first_line + line >= job->lines) continue;
    to.scales[first_line + line].root = power_of_two(root_exponent(peaks[line]));
    to.scales[first_line + line].doubt = doubt_of(peaks[line], small[line]);
  }
}

// The last of an operand's places is its quads in a work-group, or 0 if it is not to be packed.
INLINE int group_count(int lines, int quads) {
  return quads == 0 ? 0 : (lines + quads * BLOCK_LINES - 1) / (quads * BLOCK_LINES);
}

__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void pack(PACKED_ARGUMENTS) {
  __local uint4 exchange[GROUP_SIZE];
  const Product p = READ_PRODUCT(0);
  const int group = get_group_id(0), a_groups = group_count(p.m, places.s3);
  const bool is_a = group < a_groups;
  // Chosen field by field, so that no barrier stands in a branch.
  const Job job = {is_a ? p.a : transposed(p.b),
                   is_a ? p.m : p.n,
                   p.k,
                   is_a ? A_K_CONTIGUOUS : B_K_CONTIGUOUS,
                   is_a ? A_ALIGNED : B_ALIGNED,
                   max(is_a ? places.s3 : places.s7, 1L)};
  const Packed to = read_packed(is_a ? packed_a : packed_b, is_a ? places.s0123 : places.s4567);
  pack_lines(&job, is_a ? group : group - a_groups, to, exchange);
}
