// Moves tiles of an operand from global memory, through registers, into local memory.
//
// A and B are treated alike: an operand is `lines` by k, where a line is a row of A or a column of
// B. In local memory a tile is always [k][line], whichever way the operand is stored.
//
// Each work-item moves a few chunks of `width` elements that are adjacent in global memory.
// `run` neighbouring work-items take neighbouring chunks, so that their loads coalesce:
//
//     k-contiguous, run = 2                 line-contiguous, run = 4
//              k ->                                  line ->
//     line 0  |  0  |  1  |  0  |  1  |     k 0     |  0  |  1  |  2  |  3  |
//     line 1  |  2  |  3  |  2  |  3  |     k 1     |  4  |  5  |  6  |  7  |
//
// The main loop checks no bounds. The last tile along k, the only one that can be partial, is
// fetched first. Lines past the operand's edge are redirected, once, to a valid line: they only
// feed results that are never stored.
//
// The prelude defines MAX_CHUNKS, the most chunks that a work-item moves of either operand, and
// OFFSET_BITS: 32, unless a stride makes offsets within one tile exceed that.

#include "common/chunk.cl"
#include "common/product.cl"

#if OFFSET_BITS == 64
typedef long tile_offset;
#else
typedef int tile_offset;
#endif

// Every field is a compile-time constant; tile_loader.hpp chooses them.
typedef struct {
  int lines;         // of the tile
  int depth;         // of the tile, along k
  int pitch;         // elements between consecutive k in local memory
  int threads;       // work-items that share the job
  int width;         // elements per load: 1, or 2 or 4 if they are adjacent and aligned
  int run;           // work-items side by side along the contiguous axis
  bool k_contiguous; // else the lines are
  bool ragged;       // the operand's edge may fall inside a chunk
} TileLayout;

// In place of an initialiser, which Clover cannot compile when it is all constants.
INLINE TileLayout tile_layout(int lines, int depth, int pitch, int threads, int width, int run,
                              bool k_contiguous, bool ragged) {
  const TileLayout layout = {lines, depth, pitch, threads, width, run, k_contiguous, ragged};
  return layout;
}

typedef struct {
  Input next_tile;
  long tile_stride;
  int lines; // from the tile's first to the operand's edge
  tile_offset offsets[MAX_CHUNKS];
  Chunk staged[MAX_CHUNKS];
} TileLoader;

typedef struct {
  int line, k;
} ChunkPosition;

#define FOR_EACH_CHUNK(chunk, layout) UNROLLED_FOR(chunk, chunk_count(layout), MAX_CHUNKS)

INLINE int chunk_count(const TileLayout* layout) {
  return layout->lines * layout->depth / (layout->width * layout->threads);
}

// A sum of a per-item part and a per-chunk constant, so that local addresses become immediates.
INLINE ChunkPosition chunk_position(const TileLayout* layout, int chunk) {
  const uint item = get_local_id(0);
  const int sweep = layout->run * layout->width;
  const int sweeps = (layout->k_contiguous ? layout->depth : layout->lines) / sweep;
  const int along = item % layout->run * layout->width + chunk % sweeps * sweep;
  const int across = item / layout->run + chunk / sweeps * (layout->threads / layout->run);
  const ChunkPosition position = {layout->k_contiguous ? across : along,
                                  layout->k_contiguous ? along : across};
  return position;
}

INLINE void store_chunk(const Input* input, int width, const Chunk* from, __local number* to) {
#if !COMPLEX
  if (width == 4) {
    *(__local real4*)to = (real4)(element_of(input, from, 0), element_of(input, from, 1),
                                  element_of(input, from, 2), element_of(input, from, 3));
    return;
  }
#endif
  if (width == 2) {
    *(__local number2*)to = (number2)(element_of(input, from, 0), element_of(input, from, 1));
  } else {
    to[0] = element_of(input, from, 0);
  }
}

// Points the loader at an operand that is `all_lines` by `k`, and fetches the last tile along k,
// with zeros for what lies past the end. fetch_tile then takes the others, from the first on.
INLINE void start_loader(const TileLayout* layout, TileLoader* loader, Input input, int all_lines,
                         int k, int first_line) {
  const long line_stride = layout->width > 1 && !layout->k_contiguous ? 1 : input.row_stride;
  const long k_stride = layout->width > 1 && layout->k_contiguous ? 1 : input.col_stride;
  const int lines = all_lines - first_line;
  loader->next_tile = moved(input, first_line * line_stride);
  loader->tile_stride = layout->depth * k_stride;
  loader->lines = lines;

  const int last_line = (lines - 1) & (layout->k_contiguous ? -1 : -layout->width);
  const int last_k = (k - 1) / layout->depth * layout->depth;
  const Input last_tile = moved(loader->next_tile, last_k * k_stride);
  FOR_EACH_CHUNK(chunk, layout) {
    const ChunkPosition at = chunk_position(layout, chunk);
    const tile_offset offset =
        min(at.line, last_line) * (tile_offset)line_stride + at.k * (tile_offset)k_stride;
    loader->offsets[chunk] = offset;
    const int steps_left = k - last_k - at.k;
    const int present = layout->k_contiguous ? steps_left : steps_left > 0 ? lines - at.line : 0;
    load_part_of_chunk(&last_tile, offset, layout->width, present, loader->staged + chunk);
  }
}

// Reads the next whole tile into registers.
INLINE void fetch_tile(const TileLayout* layout, TileLoader* loader) {
  FOR_EACH_CHUNK(chunk, layout) {
    const tile_offset offset = loader->offsets[chunk];
    const int lines_left = loader->lines - chunk_position(layout, chunk).line;
    if (!layout->ragged || lines_left >= layout->width) {
      load_chunk(&loader->next_tile, offset, layout->width, loader->staged + chunk);
    } else {
      load_part_of_chunk(&loader->next_tile, offset, layout->width,
                         min(lines_left, layout->width - 1), loader->staged + chunk);
    }
  }
}

// Apart from fetch_tile so that it can stand outside a branch, where it needs no predicate.
INLINE void advance_loader(TileLoader* loader) {
  advance_input(&loader->next_tile, loader->tile_stride);
}

// Writes the fetched tile to local memory, widened, transposing a k-contiguous operand on the way.
INLINE void commit_tile(const TileLayout* layout, const TileLoader* loader, __local number* tile) {
  FOR_EACH_CHUNK(chunk, layout) {
    const ChunkPosition at = chunk_position(layout, chunk);
    __local number* to = tile + at.k * layout->pitch + at.line;
    if (layout->k_contiguous) {
      UNROLLED_FOR(i, layout->width, 4) {
        to[i * layout->pitch] = element_of(&loader->next_tile, loader->staged + chunk, i);
      }
    } else {
      store_chunk(&loader->next_tile, layout->width, loader->staged + chunk, to);
    }
  }
}
