#include <algorithm>

#include "engine/cpu/sm3/sm3.h"
#include "engine/cpu/xor_bytes.h"

namespace smgate::engine::cpu::sm3 {

void encrypt_in_bundles(const Core& core, PayloadJob& job) {
  const ByteView point = job.point->expose();
  const ByteView plaintext = job.input;
  Digest prefix = kInitialValue;
  core.compress_one({prefix.data(), point.data()}, 1);

  uint8_t first_block[kBlockSize]{};
  std::ranges::copy(point.first(32), first_block);
  std::ranges::copy(plaintext.first(std::min<size_t>(32, plaintext.size())), first_block + 32);
  uint8_t counter_blocks[2][kBlockSize]{};
  for (uint8_t* block : counter_blocks) {
    block[4] = 0x80;
    store(block + 60, swap_bytes(uint32_t{8 * (kBlockSize + 4)}));
  }

  DigestJob c3{.message = {point.first(32), plaintext, point.last(32)}, .digest = kInitialValue};
  size_t hashed = 0;
  Digest key_stream[2];
  Lane lanes[kMaxLanes];
  std::ranges::fill(lanes, Lane{key_stream[0].data(), counter_blocks[0]});
  lanes[1] = {key_stream[1].data(), counter_blocks[1]};
  job.key_stream_bits = 0;
  for (size_t at = 0; at < plaintext.size(); at += kBlockSize) {
    for (size_t i = 0; i < 2; ++i) {
      key_stream[i] = prefix;
      store(counter_blocks[i], swap_bytes(static_cast<uint32_t>(at / kDigestSize + i + 1)));
    }
    if (at + 32 <= plaintext.size()) {
      lanes[2] = {c3.digest.data(), at == 0 ? first_block : &plaintext[at - 32]};
      c3.message = {plaintext.subspan(at + 32), point.last(32)};
      hashed += kBlockSize;
    } else {
      lanes[2] = lanes[0];
    }
    core.compress_vector(lanes, 1);

    const auto* bytes = reinterpret_cast<const uint8_t*>(key_stream);
    const size_t size = std::min(kBlockSize, plaintext.size() - at);
    xor_bytes(&plaintext[at], bytes, size, &job.output[at]);
    job.key_stream_bits |= or_bytes(bytes, size);
  }
  finish(core, {&c3, 1}, hashed);
  job.c3 = c3.digest;
}

}  // namespace smgate::engine::cpu::sm3
