// The least that a kernel can do with memory, and without it. Each item has one vector.

// Pages that were never written may all be one page of zeros, which a cache would hold.
kernel void fill(global uint4* to) {
  const uint i = get_global_id(0);
  to[i] = (4 * i + (uint4)(0, 1, 2, 3)) * 2654435761u;
}

kernel void copy(global uint4* restrict to, global const uint4* restrict from) {
  to[get_global_id(0)] = from[get_global_id(0)];
}

kernel void nothing(global uint4* to) {}
