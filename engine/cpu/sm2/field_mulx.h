#pragma once

// Arithmetic modulo p for x86-64 with BMI2. Compilers do not keep a carry in the flags across
// words, so each carry chain is a short piece of assembly, and the compiler allocates its
// registers.

#include "engine/cpu/sm2/field64.h"

namespace smgate::engine::cpu::sm2 {

/// As `PortableArithmetic<kP>`.
class MulxArithmetic {
 public:
  static constexpr const U256& kModulus = kP;

  [[gnu::always_inline]] static U256 sum(const U256& a, const U256& b) {
    Words low = words_of(a);
    const uint64_t top = add_to(low, words_of(b));
    return reduce_once(low, top);
  }

  [[gnu::always_inline]] static U256 difference(const U256& a, const U256& b) {
    Words low = words_of(a);
    const Mask negative = subtract_from(low, words_of(b));
    add_wrapping(low, p_if(negative));
    return {low.w0, low.w1, low.w2, low.w3};
  }

  [[gnu::always_inline]] static U256 half(const U256& a) {
    Words even = words_of(a);
    const uint64_t top = add_to(even, p_if(mask_of(a[0] & 1)));
    return shift_right({even.w0, even.w1, even.w2, even.w3}, top);
  }

  [[gnu::always_inline]] static U256 product(const U256& a, const U256& b) {
    Words low;
    Words high;
    low.w0 = start_product(high, a, b[0]);
    low.w1 = add_row(high, a, b[1]);
    low.w2 = add_row(high, a, b[2]);
    low.w3 = add_row(high, a, b[3]);
    return reduce(low, high);
  }

  [[gnu::always_inline]] static U256 square(const U256& a) {
    Words low;
    Words high;
    wide_square(low, high, a);
    return reduce(low, high);
  }

  class InSteps;

 private:
  struct Words {
    uint64_t w0;
    uint64_t w1;
    uint64_t w2;
    uint64_t w3;
  };

  [[gnu::always_inline]] static Words words_of(const U256& a) { return {a[0], a[1], a[2], a[3]}; }

  [[gnu::always_inline]] static Words p_if(Mask mask) {
    return {mask, mask << 32, mask, mask & kP[3]};
  }

  /// Returns the carry.
  [[gnu::always_inline]] static uint64_t add_to(Words& a, const Words& b) {
    uint64_t carry = 0;
    asm("add %5, %0\n"
        "adc %6, %1\n"
        "adc %7, %2\n"
        "adc %8, %3\n"
        "adc $0, %4"
        : "+&r"(a.w0), "+&r"(a.w1), "+&r"(a.w2), "+&r"(a.w3), "+r"(carry)
        : "rme"(b.w0), "rme"(b.w1), "rme"(b.w2), "rme"(b.w3)
        : "cc");
    return carry;
  }

  [[gnu::always_inline]] static void add_wrapping(Words& a, const Words& b) {
    asm("add %4, %0\n"
        "adc %5, %1\n"
        "adc %6, %2\n"
        "adc %7, %3"
        : "+&r"(a.w0), "+&r"(a.w1), "+&r"(a.w2), "+r"(a.w3)
        : "rme"(b.w0), "rme"(b.w1), "rme"(b.w2), "rme"(b.w3)
        : "cc");
  }

  /// Returns whether it borrowed.
  [[gnu::always_inline]] static Mask subtract_from(Words& a, const Words& b) {
    Mask borrow = 0;
    asm("sub %5, %0\n"
        "sbb %6, %1\n"
        "sbb %7, %2\n"
        "sbb %8, %3\n"
        "sbb $0, %4"
        : "+&r"(a.w0), "+&r"(a.w1), "+&r"(a.w2), "+&r"(a.w3), "+r"(borrow)
        : "rme"(b.w0), "rme"(b.w1), "rme"(b.w2), "rme"(b.w3)
        : "cc");
    return borrow;
  }

  /// Reduces `top` * 2^256 + `low`, which is below 2p.
  [[gnu::always_inline]] static U256 reduce_once(const Words& low, uint64_t top) {
    Words less = low;
    asm("sub $-1, %0\n"
        "sbb %9, %1\n"
        "sbb $-1, %2\n"
        "sbb %10, %3\n"
        "sbb $0, %4\n"
        "cmovc %5, %0\n"
        "cmovc %6, %1\n"
        "cmovc %7, %2\n"
        "cmovc %8, %3"
        : "+&r"(less.w0), "+&r"(less.w1), "+&r"(less.w2), "+&r"(less.w3), "+&r"(top)
        : "r"(low.w0), "r"(low.w1), "r"(low.w2), "r"(low.w3), "m"(kP[1]), "m"(kP[3])
        : "cc");
    return {less.w0, less.w1, less.w2, less.w3};
  }

  /// Returns the low word of `a` * `factor`, and sets `high` to the other four.
  [[gnu::always_inline]] static uint64_t start_product(Words& high, const U256& a,
                                                       uint64_t factor) {
    uint64_t low;
    uint64_t t;
    asm("mulx %[a0], %[low], %[w0]\n"
        "mulx %[a1], %[t], %[w1]\n"
        "add %[t], %[w0]\n"
        "mulx %[a2], %[t], %[w2]\n"
        "adc %[t], %[w1]\n"
        "mulx %[a3], %[t], %[w3]\n"
        "adc %[t], %[w2]\n"
        "adc $0, %[w3]"
        : [low] "=&r"(low), [w0] "=&r"(high.w0), [w1] "=&r"(high.w1), [w2] "=&r"(high.w2),
          [w3] "=&r"(high.w3), [t] "=&r"(t)
        : "d"(factor), [a0] "m"(a[0]), [a1] "m"(a[1]), [a2] "m"(a[2]), [a3] "m"(a[3])
        : "cc");
    return low;
  }

  /// As `start_product`, for `high` + `a` * `factor`.
  [[gnu::always_inline]] static uint64_t add_row(Words& high, const U256& a, uint64_t factor) {
    Words row;
    const uint64_t low = start_product(row, a, factor);
    asm("add %5, %0\n"
        "adc %6, %1\n"
        "adc %7, %2\n"
        "adc %8, %3\n"
        "adc $0, %4"
        : "+&r"(high.w0), "+&r"(high.w1), "+&r"(high.w2), "+&r"(high.w3), "+r"(row.w3)
        : "r"(low), "r"(row.w0), "r"(row.w1), "r"(row.w2)
        : "cc");
    const uint64_t finished = high.w0;
    high = {high.w1, high.w2, high.w3, row.w3};
    return finished;
  }

  [[gnu::always_inline]] static void wide_square(Words& low, Words& high, const U256& a) {
    uint64_t t0;
    uint64_t t1;
    // The six products of different words, doubled, and then the four squares.
    asm("mov %[a0], %%rdx\n"
        "mulx %[a1], %[w1], %[w2]\n"
        "mulx %[a2], %[t0], %[w3]\n"
        "mulx %[a3], %[t1], %[w4]\n"
        "add %[t0], %[w2]\n"
        "adc %[t1], %[w3]\n"
        "mov %[a3], %%rdx\n"
        "mulx %[a1], %[t0], %[w5]\n"
        "mulx %[a2], %[t1], %[w6]\n"
        "adc %[t0], %[w4]\n"
        "adc %[t1], %[w5]\n"
        "adc $0, %[w6]\n"
        "mov %[a1], %%rdx\n"
        "mulx %[a2], %[t0], %[t1]\n"
        "add %[t0], %[w3]\n"
        "adc %[t1], %[w4]\n"
        "adc $0, %[w5]\n"
        "adc $0, %[w6]\n"
        "xor %k[w7], %k[w7]\n"
        "add %[w1], %[w1]\n"
        "adc %[w2], %[w2]\n"
        "adc %[w3], %[w3]\n"
        "adc %[w4], %[w4]\n"
        "adc %[w5], %[w5]\n"
        "adc %[w6], %[w6]\n"
        "adc $0, %[w7]\n"
        "mov %[a0], %%rdx\n"
        "mulx %%rdx, %[w0], %[t1]\n"
        "add %[t1], %[w1]\n"
        "mov %[a1], %%rdx\n"
        "mulx %%rdx, %[t0], %[t1]\n"
        "adc %[t0], %[w2]\n"
        "adc %[t1], %[w3]\n"
        "mov %[a2], %%rdx\n"
        "mulx %%rdx, %[t0], %[t1]\n"
        "adc %[t0], %[w4]\n"
        "adc %[t1], %[w5]\n"
        "mov %[a3], %%rdx\n"
        "mulx %%rdx, %[t0], %[t1]\n"
        "adc %[t0], %[w6]\n"
        "adc %[t1], %[w7]"
        : [w0] "=&r"(low.w0), [w1] "=&r"(low.w1), [w2] "=&r"(low.w2), [w3] "=&r"(low.w3),
          [w4] "=&r"(high.w0), [w5] "=&r"(high.w1), [w6] "=&r"(high.w2), [w7] "=&r"(high.w3),
          [t0] "=&r"(t0), [t1] "=&r"(t1)
        : [a0] "m"(a[0]), [a1] "m"(a[1]), [a2] "m"(a[2]), [a3] "m"(a[3])
        : "rdx", "cc");
  }

  /// (a + qp) / 2^64 for q = a mod 2^64, which divides exactly because p = -1 mod 2^64. It takes no
  /// multiplication, because (p + 1) / 2^64 = (2^192 + 1) - 2^32 (2^128 + 1).
  [[gnu::always_inline]] static Words cancel_word(const Words& a) {
    const uint64_t q = a.w0;
    Words result{a.w1, a.w2, a.w3, q};
    asm("add %3, %0\n"
        "adc $0, %1\n"
        "adc $0, %2\n"
        "adc $0, %3\n"
        "sub %4, %0\n"
        "sbb %5, %1\n"
        "sbb %4, %2\n"
        "sbb %5, %3"
        : "+&r"(result.w0), "+&r"(result.w1), "+&r"(result.w2), "+&r"(result.w3)
        : "r"(q << 32), "r"(q >> 32)
        : "cc");
    return result;
  }

  /// (high * 2^256 + low) / R mod p, for high < p. The low half comes out at most p.
  [[gnu::always_inline]] static U256 reduce(const Words& low, const Words& high) {
    Words result = cancel_word(cancel_word(cancel_word(cancel_word(low))));
    const uint64_t top = add_to(result, high);
    return reduce_once(result, top);
  }
};

/// A product or a square, in short steps that other work can go between.
class MulxArithmetic::InSteps {
 public:
  static constexpr int kProductSteps = 9;
  static constexpr int kSquareSteps = 6;

  [[gnu::always_inline]] void product(int step, const U256& a, const U256& b, U256& result) {
    if (step == 0) low_.w0 = start_product(high_, a, b[0]);
    if (step == 1) low_.w1 = add_row(high_, a, b[1]);
    if (step == 2) low_.w2 = add_row(high_, a, b[2]);
    if (step == 3) low_.w3 = add_row(high_, a, b[3]);
    finish(kProductSteps - step, result);
  }

  [[gnu::always_inline]] void square(int step, const U256& a, U256& result) {
    if (step == 0) wide_square(low_, high_, a);
    finish(kSquareSteps - step, result);
  }

 private:
  [[gnu::always_inline]] void finish(int steps_left, U256& result) {
    if (steps_left > 5) return;
    if (steps_left > 1) {
      low_ = cancel_word(low_);
    } else {
      const uint64_t top = add_to(low_, high_);
      result = reduce_once(low_, top);
    }
  }

  Words low_;
  Words high_;
};

using MulxField = Field64<MulxArithmetic>;

}  // namespace smgate::engine::cpu::sm2
