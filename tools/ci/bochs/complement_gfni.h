#pragma once

// Bochs 2.7 returns the complement of GFNI's affine instructions. The emulator's build, and no
// other, includes this in every file, to complement their constants in turn.

#ifdef __GFNI__
#include <immintrin.h>

#define _mm256_gf2p8affine_epi64_epi8(x, a, b) _mm256_gf2p8affine_epi64_epi8(x, a, (b) ^ 0xff)
#define _mm512_gf2p8affine_epi64_epi8(x, a, b) _mm512_gf2p8affine_epi64_epi8(x, a, (b) ^ 0xff)
#define _mm256_gf2p8affineinv_epi64_epi8(x, a, b) _mm256_gf2p8affineinv_epi64_epi8(x, a, (b) ^ 0xff)
#define _mm512_gf2p8affineinv_epi64_epi8(x, a, b) _mm512_gf2p8affineinv_epi64_epi8(x, a, (b) ^ 0xff)
#endif
