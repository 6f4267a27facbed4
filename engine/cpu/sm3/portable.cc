#include <bit>

#include "engine/cpu/dispatch.h"

namespace smgate::engine::cpu {
namespace {

struct Sm3 {
  std::array<uint32_t, 8> v = {0x7380166f, 0x4914b2b9, 0x172442d7, 0xda8a0600,
                               0xa96f30bc, 0x163138aa, 0xe38dee4d, 0xb0fb0e4e};
  std::array<uint8_t, 64> block{};
  uint64_t size = 0;

  ~Sm3() { wipe(this, sizeof *this); }

  void compress() {
    using std::rotl;
    uint32_t w[68];
    std::memcpy(w, block.data(), 64);
    for (int j = 0; j < 16; ++j) w[j] = __builtin_bswap32(w[j]);
    for (int j = 16; j < 68; ++j) {
      const uint32_t x = w[j - 16] ^ w[j - 9] ^ rotl(w[j - 3], 15);
      w[j] = x ^ rotl(x, 15) ^ rotl(x, 23) ^ rotl(w[j - 13], 7) ^ w[j - 6];
    }
    auto s = v;
    for (int j = 0; j < 64; ++j) {
      const auto [a, b, c, d, e, f, g, h] = s;
      const uint32_t ss1 = rotl(rotl(a, 12) + e + rotl(j < 16 ? 0x79cc4519U : 0x7a879d8aU, j), 7);
      const uint32_t ff = j < 16 ? a ^ b ^ c : (a & b) | (c & (a | b));
      const uint32_t gg = j < 16 ? e ^ f ^ g : g ^ (e & (f ^ g));
      const uint32_t tt1 = ff + d + (ss1 ^ rotl(a, 12)) + (w[j] ^ w[j + 4]);
      const uint32_t tt2 = gg + h + ss1 + w[j];
      s = {tt1, a, rotl(b, 9), c, tt2 ^ rotl(tt2, 9) ^ rotl(tt2, 17), e, rotl(f, 19), g};
    }
    for (int i = 0; i < 8; ++i) v[i] ^= s[i];
  }

  void add(uint8_t byte) {
    block[size++ % 64] = byte;
    if (size % 64 == 0) compress();
  }

  void add(ByteView bytes) {
    for (const uint8_t byte : bytes) add(byte);
  }

  Digest finish() {
    const uint64_t bits = size * 8;
    add(0x80);
    while (size % 64 != 56) add(0);
    for (int shift = 56; shift >= 0; shift -= 8) add(static_cast<uint8_t>(bits >> shift));
    Digest digest{};
    for (int i = 0; i < 32; ++i) digest[i] = static_cast<uint8_t>(v[i / 4] >> (24 - i % 4 * 8));
    return digest;
  }
};

void digest(std::span<DigestJob> jobs) {
  for (DigestJob& job : jobs) {
    Sm3 hash;
    for (const ByteView piece : job.message) hash.add(piece);
    job.digest = hash.finish();
  }
}

template <bool kEncrypt>
void payloads(std::span<PayloadJob> jobs) {
  for (PayloadJob& job : jobs) {
    const ByteView point = job.point->expose();
    Sm3 prefix;
    prefix.add(point);
    job.key_stream_bits = 0;
    for (size_t at = 0; at < job.input.size(); at += 32) {
      Sm3 hash = prefix;
      for (int shift = 24; shift >= 0; shift -= 8) {
        hash.add(static_cast<uint8_t>((at / 32 + 1) >> shift));
      }
      const Digest stream = hash.finish();
      for (size_t i = 0; i < 32 && at + i < job.input.size(); ++i) {
        job.output[at + i] = job.input[at + i] ^ stream[i];
        job.key_stream_bits |= stream[i];
      }
    }
    DigestJob c3{{point.first(32), kEncrypt ? job.input : ByteView(job.output), point.last(32)}};
    digest({&c3, 1});
    job.c3 = c3.digest;
  }
}

}  // namespace

const HashKernels& hash_kernels_for(Features /*features*/) {
  static constexpr HashKernels kPortable{"portable", digest, payloads<true>, payloads<false>};
  return kPortable;
}

}  // namespace smgate::engine::cpu
