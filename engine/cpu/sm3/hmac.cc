// HMAC-SM3 (GB/T 15852.2, RFC 2104).

#include <algorithm>

#include "engine/cpu/scratch.h"
#include "engine/cpu/sm3/sm3.h"

namespace smgate::engine::cpu::sm3 {
namespace {

constexpr size_t kGroup = kMaxLanes;

/// The chaining values after the key's inner and outer block.
struct KeyStates {
  Digest inner = kInitialValue;
  Digest outer = kInitialValue;
};

/// Tells keys apart by where they are, since their bytes are secret.
bool same_view(ByteView a, ByteView b) { return a.data() == b.data() && a.size() == b.size(); }

[[gnu::noinline]] void absorb_keys(const Core& core, std::span<const ByteView> keys,
                                   std::span<KeyStates> states) {
  uint8_t pads[kGroup][2][kBlockSize];
  Scratch<Lane, 2 * kGroup> lanes;
  for (size_t i = 0; i < keys.size(); ++i) {
    std::array<uint8_t, kBlockSize> key{};
    if (keys[i].size() <= kBlockSize) {
      std::ranges::copy(keys[i], key.begin());
    } else {
      DigestJob long_key{.message = {keys[i]}};
      finish(core, {&long_key, 1}, 0);
      std::ranges::copy(long_key.digest, key.begin());
    }
    for (size_t j = 0; j < kBlockSize; ++j) {
      pads[i][0][j] = key[j] ^ 0x36;
      pads[i][1][j] = key[j] ^ 0x5c;
    }
    lanes.push({states[i].inner.data(), pads[i][0]});
    lanes.push({states[i].outer.data(), pads[i][1]});
  }
  compress_each(core, lanes.items());
}

/// `state_of[i]` belongs to the key of `jobs[i]`.
[[gnu::noinline]] void absorb_messages(const Core& core, std::span<MacJob> jobs,
                                       const KeyStates* const* state_of) {
  Scratch<DigestJob, kGroup> hashes;
  for (size_t i = 0; i < jobs.size(); ++i) hashes.push({{jobs[i].message}, state_of[i]->inner});
  finish(core, hashes.items(), kBlockSize);

  for (size_t i = 0; i < jobs.size(); ++i) {
    std::ranges::copy(hashes[i].digest, jobs[i].mac.expose_for_writing().begin());
    hashes[i].message[0] = jobs[i].mac.expose();
    hashes[i].digest = state_of[i]->outer;
  }
  finish(core, hashes.items(), kBlockSize);
  for (size_t i = 0; i < jobs.size(); ++i) {
    std::ranges::copy(hashes[i].digest, jobs[i].mac.expose_for_writing().begin());
  }
}

}  // namespace

void hmac(const Core& core, std::span<MacJob> jobs) {
  // A run of jobs with one key absorbs it once, even if the run spans groups.
  ByteView last_key;
  KeyStates last_states;
  const KeyStates* current = nullptr;
  in_groups(jobs, kGroup, [&](std::span<MacJob> group) {
    Scratch<ByteView, kGroup> keys;
    Scratch<KeyStates, kGroup> states;
    const KeyStates* state_of[kGroup];
    for (size_t i = 0; i < group.size(); ++i) {
      if (current == nullptr || !same_view(group[i].key, last_key)) {
        last_key = keys.push(group[i].key);
        current = &states.push({});
      }
      state_of[i] = current;
    }
    absorb_keys(core, keys.items(), states.items());
    absorb_messages(core, group, state_of);
    last_states = *current;
    current = &last_states;
  });
}

}  // namespace smgate::engine::cpu::sm3
