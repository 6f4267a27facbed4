#pragma once

// OpenSSL as the independent implementation of big integers, the curve and SM2.

#include <memory>
#include <optional>
#include <ostream>
#include <random>

#include "engine/cpu/sm2/u256.h"
#include "engine/types.h"

struct bignum_st;

namespace smgate::test {

/// A signed integer of any size.
class Integer {
 public:
  Integer(int64_t value = 0);
  Integer(const engine::cpu::sm2::U256& words);
  static Integer from_bytes(ByteView big_endian);
  static Integer power_of_two(int exponent);

  // For values in [0, 2^256).
  engine::cpu::sm2::U256 words() const;
  Bytes bytes() const;

  Integer inverse_mod(const Integer& modulus) const;

  friend Integer operator+(const Integer& a, const Integer& b);
  friend Integer operator-(const Integer& a, const Integer& b);
  friend Integer operator*(const Integer& a, const Integer& b);
  /// Never negative.
  friend Integer operator%(const Integer& a, const Integer& modulus);
  friend bool operator==(const Integer& a, const Integer& b);
  friend std::ostream& operator<<(std::ostream& out, const Integer& value);

  bignum_st* get() const { return value_.get(); }

 private:
  std::shared_ptr<bignum_st> value_;
};

/// Infinity is (0, 0).
struct CurvePoint {
  Integer x;
  Integer y;

  engine::PublicKey encoded() const;

  friend bool operator==(const CurvePoint&, const CurvePoint&) = default;
  friend std::ostream& operator<<(std::ostream& out, const CurvePoint& point) {
    return out << '(' << point.x << ", " << point.y << ')';
  }
};

/// The same values on every run.
class Seeded {
 public:
  explicit Seeded(uint64_t seed) : generator_(seed) {}

  size_t below(size_t limit) { return generator_() % limit; }
  Bytes bytes(size_t size);
  /// In [1, n - 2].
  Integer scalar();
  engine::KeyPair key_pair();

 private:
  std::mt19937_64 generator_;
};

namespace openssl {

Integer prime();
Integer order();

/// kG, for any k.
CurvePoint multiply_base(const Integer& k);
/// Empty if no point has this x.
std::optional<CurvePoint> point_at(const Integer& x);

engine::KeyPair key_pair(const Integer& d);

// Ciphertexts are C1 || C3 || C2.
Bytes encrypt(const engine::PublicKey& key, ByteView plaintext);
std::optional<Bytes> decrypt(const engine::KeyPair& key, ByteView ciphertext);

engine::Signature sign(const engine::KeyPair& key, ByteView message, ByteView user_id);
bool verify(const engine::PublicKey& key, ByteView message, ByteView user_id,
            const engine::Signature& signature);

// These are empty unless the input is strict DER, with numbers that fit 32 bytes.
std::optional<Bytes> ciphertext_from_der(ByteView der);
std::optional<engine::Signature> signature_from_der(ByteView der);

/// 04 || x || y, from any form that OpenSSL reads.
std::optional<Bytes> decompress(ByteView point);

}  // namespace openssl
}  // namespace smgate::test
