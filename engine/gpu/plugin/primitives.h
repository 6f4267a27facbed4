#pragma once

// The word operations of SM3: in plain C++, and as the device's own instructions.

#include "engine/gpu/plugin/runtime.h"

#define SMGATE_INLINE __device__ __forceinline__

namespace smgate::engine::gpu {

struct PlainOps {
  /// For `bits` from 1 to 31.
  static SMGATE_INLINE uint32_t rotate_left(uint32_t x, uint32_t bits) {
    return (x << bits) | (x >> (32 - bits));
  }
  static SMGATE_INLINE uint32_t swap_bytes(uint32_t x) {
    return (x << 24) | ((x & 0xff00) << 8) | ((x >> 8) & 0xff00) | (x >> 24);
  }
  static SMGATE_INLINE uint32_t xor3(uint32_t x, uint32_t y, uint32_t z) { return x ^ y ^ z; }
  static SMGATE_INLINE uint32_t majority(uint32_t x, uint32_t y, uint32_t z) {
    return (x & y) | (x & z) | (y & z);
  }
  static SMGATE_INLINE uint32_t choose(uint32_t x, uint32_t y, uint32_t z) {
    return (x & y) | (~x & z);
  }
  static SMGATE_INLINE uint32_t xor_add(uint32_t x, uint32_t y, uint32_t z) { return (x ^ y) + z; }
};

#if defined(__CUDA_ARCH__)

struct NativeOps : PlainOps {
  static SMGATE_INLINE uint32_t rotate_left(uint32_t x, uint32_t bits) {
    return __funnelshift_l(x, x, bits);
  }
  static SMGATE_INLINE uint32_t swap_bytes(uint32_t x) { return __byte_perm(x, 0, 0x0123); }
  static SMGATE_INLINE uint32_t xor3(uint32_t x, uint32_t y, uint32_t z) {
    return lop3 < kX ^ kY ^ kZ > (x, y, z);
  }
  static SMGATE_INLINE uint32_t majority(uint32_t x, uint32_t y, uint32_t z) {
    return lop3 < (kX & kY) | (kX & kZ) | (kY & kZ) > (x, y, z);
  }
  static SMGATE_INLINE uint32_t choose(uint32_t x, uint32_t y, uint32_t z) {
    return lop3 < (kX & kY) | (~kX & kZ) > (x, y, z);
  }

 private:
  /// A function of these three is its own truth table.
  static constexpr uint32_t kX = 0xf0, kY = 0xcc, kZ = 0xaa;

  template <uint32_t kTable>
  static SMGATE_INLINE uint32_t lop3(uint32_t x, uint32_t y, uint32_t z) {
    uint32_t result;
    asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(x), "r"(y), "r"(z), "n"(kTable));
    return result;
  }
};

#elif defined(__HIP_DEVICE_COMPILE__)

struct NativeOps : PlainOps {
  static SMGATE_INLINE uint32_t rotate_left(uint32_t x, uint32_t bits) {
    return __builtin_amdgcn_alignbit(x, x, 32 - bits);
  }
  static SMGATE_INLINE uint32_t swap_bytes(uint32_t x) {
    return __builtin_amdgcn_perm(0, x, 0x00010203);
  }
  static SMGATE_INLINE uint32_t majority(uint32_t x, uint32_t y, uint32_t z) {
    return choose(x ^ y, z, y);
  }
  static SMGATE_INLINE uint32_t choose(uint32_t x, uint32_t y, uint32_t z) {
    uint32_t result;
    asm("v_bfi_b32 %0, %1, %2, %3" : "=v"(result) : "v"(x), "v"(y), "v"(z));
    return result;
  }
  static SMGATE_INLINE uint32_t xor_add(uint32_t x, uint32_t y, uint32_t z) {
    uint32_t result;
    asm("v_xad_u32 %0, %1, %2, %3" : "=v"(result) : "v"(x), "v"(y), "v"(z));
    return result;
  }
};

#else

using NativeOps = PlainOps;

#endif

}  // namespace smgate::engine::gpu
