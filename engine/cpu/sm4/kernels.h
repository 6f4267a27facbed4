#pragma once

#include "engine/cpu/sm4/cipher.h"
#include "engine/cpu/sm4/ghash.h"

namespace smgate::engine::cpu::sm4 {
namespace {

/// The cipher keeps `kVectors` in flight. GHASH works in `HashVector`.
template <class Sbox, size_t kVectors, class HashVector = typename Sbox::V>
constexpr Core make_core(const char* name) {
  return {.name = name,
          .lanes = kLanes<typename Sbox::V>,
          .expand_keys = Cipher<Sbox>::expand_keys,
          .encrypt_slices = Cipher<Sbox>::template encrypt<kVectors, Slice>,
          .encrypt_strips = Cipher<Sbox>::template encrypt<kVectors, Strip>,
          .make_tags = Ghash<HashVector>::make_tags};
}

}  // namespace
}  // namespace smgate::engine::cpu::sm4
