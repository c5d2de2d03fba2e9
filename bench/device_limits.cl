// The most that a kernel can do: with memory, with nothing, and with arithmetic.

// Pages that were never written may all be one page of zeros, which a cache would hold.
kernel void fill(global uint4* to) {
  const uint i = get_global_id(0);
  to[i] = (4 * i + (uint4)(0, 1, 2, 3)) * 2654435761u;
}

kernel void copy(global uint4* restrict to, global const uint4* restrict from) {
  to[get_global_id(0)] = from[get_global_id(0)];
}

kernel void nothing(global uint4* to) {}

// The prelude gives REAL, VECTOR, CHAINS, STEPS and ROUNDS. Chains are independent, so that none
// waits for its own last result.
#pragma OPENCL FP_CONTRACT ON
kernel void multiply_add(global VECTOR* to, float factor) {
  VECTOR chains[CHAINS];
#pragma unroll
  for (int i = 0; i < CHAINS; ++i) chains[i] = (REAL)(get_global_id(0) % 16 + i);
  const VECTOR scale = (REAL)factor, step = (REAL)(1 - factor);
  for (int round = 0; round < ROUNDS; ++round) {
#pragma unroll
    for (int i = 0; i < STEPS * CHAINS; ++i) chains[i % CHAINS] = chains[i % CHAINS] * scale + step;
  }
#pragma unroll
  for (int i = 1; i < CHAINS; ++i) chains[0] += chains[i];
  to[get_global_id(0)] = chains[0];
}
