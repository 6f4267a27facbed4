#pragma once

// Bochs 2.7 returns the complement of GFNI's affine instructions. The emulator's build, and no
// other, includes this in every file, to complement their constants in turn.

#define __builtin_ia32_vgf2p8affineqb_v32qi(x, a, b) \
  __builtin_ia32_vgf2p8affineqb_v32qi(x, a, (b) ^ 0xff)
#define __builtin_ia32_vgf2p8affineqb_v64qi(x, a, b) \
  __builtin_ia32_vgf2p8affineqb_v64qi(x, a, (b) ^ 0xff)
#define __builtin_ia32_vgf2p8affineinvqb_v32qi(x, a, b) \
  __builtin_ia32_vgf2p8affineinvqb_v32qi(x, a, (b) ^ 0xff)
#define __builtin_ia32_vgf2p8affineinvqb_v64qi(x, a, b) \
  __builtin_ia32_vgf2p8affineinvqb_v64qi(x, a, (b) ^ 0xff)
