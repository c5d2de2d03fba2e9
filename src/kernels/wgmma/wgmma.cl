// Hopper's kernel for 16-bit slots. One work-group stays on each multiprocessor, and takes tiles of
// the result in turn. Its waves form teams of four:
//
//     the producer     one work-item has the copy engine fill a ring of stages in local memory
//     each consumer    multiplies 64 rows of the tile by all its columns, and stores them
//
// So the next tile's loads are under way while this one is stored.

#define TEAM_WAVES 4
#define CONSUMER_WAVES (TILE_M / CELL_M)
#define CELLS_M 1
#define CELLS_N (TILE_N / CELL_N)
#define SUMS (CELLS_N * CELL_SUMS)

#include "wgmma/multiply.cl"
#include "wgmma/ring.cl"
#include "wgmma/store.cl"

// What each of the first waves makes at the start.
enum { A_MAP, B_MAP, OUT_MAP, RING };

// Local memory begins with the stages.
#define OUT_START (STAGES * STAGE_BYTES)
#define DRAFTS_START (OUT_START + CONSUMER_WAVES * OUT_BOXES * OUT_BOX_BYTES)
#define BARRIERS_START (DRAFTS_START + MAPS * MAP_BYTES)
#define LOCAL_BYTES (BARRIERS_START + 2 * STAGES * BARRIER_BYTES)

#define FOR_EACH_TILE(tile, p)                                                                     \
  for (uint tile = get_group_id(0); tile < tile_count(p); tile += get_num_groups(0))

INLINE uint tile_count(const Product* p) {
  return (p->m + TILE_M - 1) / TILE_M * ((p->n + TILE_N - 1) / TILE_N);
}

INLINE Tensor tensor_of(Slots operand, bool k_contiguous, int lines, int k) {
  const Tensor tensor = {operand.start, k_contiguous ? lines : k,
                         k_contiguous ? slot_count(k) : lines, 2,
                         k_contiguous ? operand.line_stride : operand.k_stride};
  return tensor;
}

INLINE void produce(const Product* p, __global const uchar* maps, Ring ring) {
  __global const uchar* a_map = maps + A_MAP * MAP_BYTES;
  __global const uchar* b_map = maps + B_MAP * MAP_BYTES;
  acquire_map(a_map);
  acquire_map(b_map);
  FOR_EACH_TILE(tile, p) {
    const Corner corner = tile_corner(tile, p->m, p->n, TILE_M, TILE_N);
    for (int slot = 0; slot < slot_count(p->k); slot += BOX, ring = advanced(ring)) {
      fill_stage(ring, a_map, b_map, corner, slot);
    }
  }
}

INLINE void consume(const Product* p, Packed a, Packed b, __global uchar* marks,
                    __global const uchar* out_map, Ring ring) {
  // Through a shuffle, so that the compiler knows it to be the same in every lane.
  uint wave = get_local_id(0) / 32 - TEAM_WAVES;
  asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(wave));
  const uint boxes = ring.stages + OUT_START + wave * OUT_BOXES * OUT_BOX_BYTES;
  if (lane() == 0 && engine_can_store(p)) acquire_map(out_map);

  const int stages = (slot_count(p->k) + BOX - 1) / BOX;
  FOR_EACH_TILE(tile, p) {
    Corner corner = tile_corner(tile, p->m, p->n, TILE_M, TILE_N);
    corner.row += wave * CELL_M;
    prefetch_bias(p, corner);
    float sums[CELLS_M][SUMS];
    FOR_EACH(i, SUMS) sums[0][i] = 0;
    uint doubtful = ~0u;
#pragma unroll 1
    for (int look = 0; look < LOOKS; ++look) {
      ring = multiply_stages(stages_before_look(stages, look), wave, ring, sums[0]);
      if (LEAVES_MARKS && doubtful != 0) doubtful &= doubtful_cells(p, a, b, corner, sums);
    }
    const uint marked = LEAVES_MARKS ? mark_cells(p, marks, corner, doubtful, 0) : 0;
    undo_scaling(p, a, b, corner, sums);
    store_wave(p, out_map, boxes, corner, sums[0], marked);
  }
  AWAIT_STORES(0);
}

// The family's own place is that of the groups' tensor maps in scratch.
__kernel __attribute__((reqd_work_group_size(32 * (TEAM_WAVES + CONSUMER_WAVES), 1, 1))) void
multiply(PACKED_ARGUMENTS) {
  __local uchar memory[LOCAL_BYTES] __attribute__((aligned(1024)));
  Product p = READ_PRODUCT(0);
  p.reads_c = READS_C;
  if (p.m == 0) return;
  const Packed a_packed = read_packed(packed_a, places.s0123);
  const Packed b_packed = read_packed(packed_b, places.s4567);
  const Ring ring = {local_address(memory), local_address(memory) + BARRIERS_START, 0, 0};

  const int wave = get_local_id(0) / 32;
  __global uchar* maps = scratch + places.s8 + get_group_id(0) * MAPS * MAP_BYTES;
  __global uchar* map = maps + wave * MAP_BYTES;
  const uint draft = ring.stages + DRAFTS_START + wave * MAP_BYTES;
  if (wave == A_MAP) {
    const Slots slots = slots_of(p.a, a_packed, A_PACKED);
    make_map(map, draft, tensor_of(slots, A_K_CONTIGUOUS, p.m, p.k), BOX);
  } else if (wave == B_MAP) {
    const Slots slots = slots_of(transposed(p.b), b_packed, B_PACKED);
    make_map(map, draft, tensor_of(slots, B_K_CONTIGUOUS, p.n, p.k), BOX);
  } else if (wave == OUT_MAP && engine_can_store(&p)) {
    const Tensor tensor = {p.out.start, p.m, p.n, RESULT_BYTES, p.out.row_stride};
    make_map(map, draft, tensor, CELL_M);
  } else if (wave == RING) {
    make_ring(ring);
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  if (wave < TEAM_WAVES) {
    if (SHIFTS_REGISTERS) asm volatile(SM90A("setmaxnreg.dec.sync.aligned.u32 24;"));
    if (get_local_id(0) == 0) produce(&p, maps, ring);
  } else {
    if (SHIFTS_REGISTERS) asm volatile(SM90A("setmaxnreg.inc.sync.aligned.u32 240;"));
    consume(&p, a_packed, b_packed, scratch, maps + OUT_MAP * MAP_BYTES, ring);
  }
}
