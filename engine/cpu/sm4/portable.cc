#include <bit>

#include "engine/cpu/dispatch.h"

namespace smgate::engine::cpu {
namespace {

using Block = unsigned __int128;
constexpr uint32_t kOnes = 0x01010101;

/// Four products in GF(2^8) modulo x^8 + x^7 + x^6 + x^5 + x^4 + x^2 + 1.
uint32_t times(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (int i = 0; i < 8; ++i) {
    product ^= a & ((b >> i & kOnes) * 0xff);
    a = (a & 0x7f7f7f7f) << 1 ^ (a >> 7 & kOnes) * 0xf5;
  }
  return product;
}

uint32_t affine(uint32_t x) {
  uint32_t y = 0xd3 * kOnes;
  for (int i = 0; i < 8; ++i) y ^= (x >> i & kOnes) * std::rotl(uint8_t{0xcb}, i);
  return y;
}

uint32_t sbox(uint32_t x) {
  const uint32_t x1 = affine(x), x2 = times(x1, x1), x3 = times(x2, x1), x6 = times(x3, x3);
  const uint32_t x12 = times(x6, x6);
  uint32_t x240 = times(x12, x3);
  for (int i = 0; i < 4; ++i) x240 = times(x240, x240);
  return affine(times(times(x240, x12), x2));
}

Block load(ByteView bytes) {
  Block block = 0;
  for (size_t i = 0; i < 16; ++i) block = block << 8 | (i < bytes.size() ? bytes[i] : 0);
  return block;
}

struct Gcm {
  uint32_t rk[32]{};
  Block h = 0, counter = 0, sum = 0;

  explicit Gcm(const GcmJob& job) : counter(load(job.nonce) + 1) {
    Block k = load(job.key->expose()) ^ (Block{0xa3b1bac656aa3350} << 64 | 0x677d9197b27022dc);
    for (uint32_t i = 0; i < 32; ++i) {
      uint32_t ck = 0;
      for (uint32_t j = 0; j < 4; ++j) ck = ck << 8 | ((4 * i + j) * 7 & 0xff);
      const uint32_t s = sbox(static_cast<uint32_t>(k ^ k >> 32 ^ k >> 64) ^ ck);
      rk[i] = static_cast<uint32_t>(k >> 96) ^ s ^ std::rotl(s, 13) ^ std::rotl(s, 23);
      k = k << 32 | rk[i];
    }
    h = encrypt(0);
  }
  ~Gcm() { wipe(this, sizeof *this); }

  Block encrypt(Block x) const {
    using std::rotl;
    for (const uint32_t key : rk) {
      const uint32_t s = sbox(static_cast<uint32_t>(x ^ x >> 32 ^ x >> 64) ^ key);
      x = x << 32 | (x >> 96 ^ s ^ rotl(s, 2) ^ rotl(s, 10) ^ rotl(s, 18) ^ rotl(s, 24));
    }
    Block reversed = 0;
    for (int i = 0; i < 4; ++i) reversed = reversed << 32 | static_cast<uint32_t>(x >> 32 * i);
    return reversed;
  }

  void absorb(Block block) {
    const Block x = sum ^ block;
    Block v = h;
    sum = 0;
    for (int i = 127; i >= 0; --i) {
      sum ^= v & -(x >> i & 1);
      v = v >> 1 ^ (Block{0xe1} << 120 & -(v & 1));
    }
  }

  std::array<uint8_t, 16> tag(ByteView associated, ByteView ciphertext) {
    for (const ByteView part : {associated, ciphertext}) {
      for (size_t at = 0; at < part.size(); at += 16) absorb(load(part.subspan(at)));
    }
    absorb(Block{associated.size() * 8} << 64 | ciphertext.size() * 8);
    const Block value = sum ^ encrypt(counter);
    std::array<uint8_t, 16> bytes{};
    for (size_t i = 0; i < 16; ++i) bytes[i] = static_cast<uint8_t>(value >> (120 - 8 * i));
    return bytes;
  }

  void crypt(ByteView in, uint8_t* out) const {
    Block stream = 0;
    for (size_t i = 0; i < in.size(); ++i) {
      stream = i % 16 == 0 ? encrypt(counter + 1 + i / 16) : stream << 8;
      out[i] = in[i] ^ static_cast<uint8_t>(stream >> 120);
    }
  }
};

void fail(GcmJob& job, Outcome outcome) {
  std::ranges::fill(job.output, 0);
  job.outcome = outcome;
}

void seal(std::span<GcmJob> jobs) {
  for (GcmJob& job : jobs) {
    if (job.nonce.size() != kGcmNonceSize || job.output.size() != job.input.size() + kGcmTagSize) {
      fail(job, Outcome::kBadLength);
      continue;
    }
    Gcm gcm(job);
    gcm.crypt(job.input, job.output.data());
    std::ranges::copy(gcm.tag(job.associated_data, job.output.first(job.input.size())),
                      job.output.last(kGcmTagSize).begin());
    job.outcome = Outcome::kOk;
  }
}

void open(std::span<GcmJob> jobs) {
  for (GcmJob& job : jobs) {
    if (job.nonce.size() != kGcmNonceSize || job.input.size() != job.output.size() + kGcmTagSize) {
      fail(job, Outcome::kBadLength);
      continue;
    }
    Gcm gcm(job);
    const ByteView ciphertext = job.input.first(job.output.size());
    if (!equal_in_constant_time(gcm.tag(job.associated_data, ciphertext),
                                job.input.last(kGcmTagSize))) {
      fail(job, Outcome::kRejected);
      continue;
    }
    gcm.crypt(ciphertext, job.output.data());
    job.outcome = Outcome::kOk;
  }
}

}  // namespace

const GcmKernels& gcm_kernels_for(Features /*features*/) {
  static constexpr GcmKernels kPortable{"portable", seal, open};
  return kPortable;
}

}  // namespace smgate::engine::cpu
