#pragma once

// SM3 (GB/T 32905) with one message to a thread, after Dong, Wu, Lu, Sha, Zheng, Xiao and Wang,
// "HI-SM3: High-Performance Implementation of SM3 Hash Function on Heterogeneous GPUs", Journal of
// Computer Science and Technology. The benchmark swaps the template arguments for plainer ones.

#include "engine/gpu/plugin/kernels.h"
#include "engine/gpu/plugin/primitives.h"

namespace smgate::engine::gpu {

/// The registers A to H.
struct State {
  uint32_t a, b, c, d, e, f, g, h;
};

/// A block as it lies in memory, before its bytes are swapped.
struct Block {
  uint32_t words[16];
};

/// T_j <<< j.
SMGATE_INLINE uint32_t round_constant(uint32_t j) {
  const uint32_t t = j < 16 ? 0x79cc4519 : 0x7a879d8a;
  return (t << (j % 32)) | (t >> ((32 - j) % 32));
}

/// W_j from W_j-16, W_j-13, W_j-9, W_j-6 and W_j-3 (5.3.2).
template <class Ops>
SMGATE_INLINE uint32_t expand(uint32_t w16, uint32_t w13, uint32_t w9, uint32_t w6, uint32_t w3) {
  const uint32_t x = Ops::xor3(w16, w9, Ops::rotate_left(w3, 15));
  const uint32_t p1 = Ops::xor3(x, Ops::rotate_left(x, 15), Ops::rotate_left(x, 23));
  return Ops::xor3(p1, Ops::rotate_left(w13, 7), w6);
}

/// Round `j`, given W_j and W_j+4 (5.3.3).
template <class Ops>
SMGATE_INLINE State after_round(const State& s, uint32_t j, uint32_t w, uint32_t w_later) {
  const uint32_t a12 = Ops::rotate_left(s.a, 12);
  const uint32_t ss1 = Ops::rotate_left(a12 + s.e + round_constant(j), 7);
  const uint32_t ff = j < 16 ? Ops::xor3(s.a, s.b, s.c) : Ops::majority(s.a, s.b, s.c);
  const uint32_t gg = j < 16 ? Ops::xor3(s.e, s.f, s.g) : Ops::choose(s.e, s.f, s.g);
  const uint32_t tt1 = Ops::xor_add(ss1, a12, Ops::xor_add(w, w_later, s.d) + ff);
  const uint32_t tt2 = s.h + w + gg + ss1;
  const uint32_t p0 = Ops::xor3(tt2, Ops::rotate_left(tt2, 9), Ops::rotate_left(tt2, 17));
  return {tt1, s.a, Ops::rotate_left(s.b, 9), s.c, p0, s.e, Ops::rotate_left(s.f, 19), s.g};
}

SMGATE_INLINE State operator^(const State& x, const State& y) {
  return {x.a ^ y.a, x.b ^ y.b, x.c ^ y.c, x.d ^ y.d, x.e ^ y.e, x.f ^ y.f, x.g ^ y.g, x.h ^ y.h};
}

/// Expands each word in the round that first needs it, over the word that is sixteen older. Once
/// unrolled, every index is a constant, so the window lives in registers and no state is moved.
template <class Ops>
struct FusedCompression {
  static SMGATE_INLINE State compress(const State& before, const Block& block) {
    uint32_t w[16];
#pragma unroll
    for (uint32_t j = 0; j < 16; ++j) w[j] = Ops::swap_bytes(block.words[j]);
    State state = before;
#pragma unroll
    for (uint32_t j = 0; j < 64; ++j) {
      const uint32_t k = j + 4;
      if (k >= 16) {
        w[k % 16] = expand<Ops>(w[k % 16], w[(k - 13) % 16], w[(k - 9) % 16], w[(k - 6) % 16],
                                w[(k - 3) % 16]);
      }
      state = after_round<Ops>(state, j, w[j % 16], w[k % 16]);
    }
    return state ^ before;
  }
};

/// The interleaved layout. A tile is rows of `kTileLanes` quads, one from each lane, so a warp's
/// load is one stretch of memory.
class TiledLane {
 public:
  SMGATE_INLINE TiledLane(const Work& work, uint32_t lane)
      : first_(work.tiles +
               size_t{lane / kTileLanes} * work.slice.depth * kQuadsPerBlock * kTileLanes +
               lane % kTileLanes) {}

  SMGATE_INLINE uint4& quad(uint32_t block, uint32_t i) const {
    return first_[(size_t{block} * kQuadsPerBlock + i) * kTileLanes];
  }

  SMGATE_INLINE Block load(uint32_t block) const {
    const uint4 p = quad(block, 0), q = quad(block, 1), r = quad(block, 2), s = quad(block, 3);
    return {{p.x, p.y, p.z, p.w, q.x, q.y, q.z, q.w, r.x, r.y, r.z, r.w, s.x, s.y, s.z, s.w}};
  }

 private:
  uint4* first_;
};

SMGATE_INLINE State load_state(const uint4* quads) {
  const uint4 p = quads[0], q = quads[1];
  return {p.x, p.y, p.z, p.w, q.x, q.y, q.z, q.w};
}

SMGATE_INLINE void store_state(const State& s, uint4* quads) {
  quads[0] = make_uint4(s.a, s.b, s.c, s.d);
  quads[1] = make_uint4(s.e, s.f, s.g, s.h);
}

/// See `kMismatch`. The host has put `expected` into words.
SMGATE_INLINE uint32_t verdict_on(const State& state, const State& expected, uint32_t ticket) {
  const State x = state ^ expected;
  const uint32_t difference = x.a | x.b | x.c | x.d | x.e | x.f | x.g | x.h;
  return difference != 0 ? kMismatch : (state.h ^ ticket) | 1;
}

template <class Compression, class Lane>
SMGATE_INLINE void hash_lane(const Work& work) {
  const uint32_t lane = blockIdx.x * blockDim.x + threadIdx.x;
  if (lane >= work.slice.lanes) return;
  const uint32_t blocks = work.starts[lane + 1] - work.starts[lane];
  const Lane message(work, lane);

  State state{0x7380166f, 0x4914b2b9, 0x172442d7, 0xda8a0600,
              0xa96f30bc, 0x163138aa, 0xe38dee4d, 0xb0fb0e4e};
  if (work.slice.resumes != 0) state = load_state(work.states + lane * kQuadsPerDigest);

  // A slice often gives a multiprocessor a single warp, with no other to run while it waits for
  // memory. So each block is loaded while the one before it is compressed.
  Block next = message.load(0);
#pragma unroll 1
  for (uint32_t done = 1; done <= blocks; ++done) {
    const Block block = next;
    if (done < blocks) next = message.load(done);
    state = Compression::compress(state, block);
  }

  if (lane < work.slice.unfinished) {
    store_state(state, work.states + lane * kQuadsPerDigest);
  } else {
    const uint32_t ending = lane - work.slice.unfinished;
    const State expected = load_state(work.expected + ending * kQuadsPerDigest);
    work.verdicts[ending] = verdict_on(state, expected, work.slice.ticket);
  }
}

}  // namespace smgate::engine::gpu
