#pragma once

// Arithmetic modulo p in the vector unit and the integer unit at once.

#include "engine/cpu/sm2/field_avx2.h"
#include "engine/cpu/sm2/field_mulx.h"

namespace smgate::engine::cpu::sm2 {

/// A field type (see field.h) with the four lanes of an `Avx2Field`, whose bounds it keeps, and
/// then three of `MulxField`.
///
/// It is for CPUs that run a 256-bit vector as two halves. There a vector's product takes as long
/// as four in words, and leaves the integer unit idle. The CPU looks too few instructions ahead to
/// overlap the two by itself, so a few steps of the words' products follow each round of the
/// vector's.
struct MixedField {
  static constexpr size_t kWordLanes = 3;
  static constexpr size_t kLanes = Avx2Field::kLanes + kWordLanes;
  static constexpr size_t kRegisterBytes = Avx2Field::kRegisterBytes;

  Avx2Field vector;
  MulxField word[kWordLanes];

  MixedField() = default;
  [[gnu::always_inline]] MixedField(const MixedField& other) { *this = other; }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it only copies values.
  [[gnu::always_inline]] MixedField& operator=(const MixedField& other) {
    vector = other.vector;
    set_words([&](size_t i) { return other.word[i]; });
    return *this;
  }

  static MixedField one() {
    return {[] { return Avx2Field::one(); }, [](size_t) { return MulxField::one(); }};
  }

  [[gnu::always_inline]] static MixedField load(const U256* lanes) {
    return {[&] { return Avx2Field::load(lanes); },
            [&](size_t i) { return MulxField::load(lanes + Avx2Field::kLanes + i); }};
  }

  void store(U256* lanes) const {
    vector.store(lanes);
    for (size_t i = 0; i < kWordLanes; ++i) word[i].store(lanes + Avx2Field::kLanes + i);
  }

  MixedField inverse() const { return invert_lanes(*this); }

  [[gnu::always_inline]] static MixedField select(const Mask* lanes, const MixedField& a,
                                                  const MixedField& b) {
    return {[&] { return Avx2Field::select(lanes, a.vector, b.vector); },
            [&](size_t i) {
              return MulxField::select(lanes + Avx2Field::kLanes + i, a.word[i], b.word[i]);
            }};
  }

  [[gnu::always_inline]] friend MixedField operator+(const MixedField& a, const MixedField& b) {
    return {[&] { return a.vector + b.vector; }, [&](size_t i) { return a.word[i] + b.word[i]; }};
  }
  [[gnu::always_inline]] friend MixedField operator-(const MixedField& a, const MixedField& b) {
    return {[&] { return a.vector - b.vector; }, [&](size_t i) { return a.word[i] - b.word[i]; }};
  }
  [[gnu::always_inline]] friend MixedField three_halves(const MixedField& a) {
    return {[&] { return three_halves(a.vector); },
            [&](size_t i) { return three_halves(a.word[i]); }};
  }
  [[gnu::always_inline]] friend MixedField tamed(const MixedField& a) {
    return {[&] { return tamed(a.vector); }, [&](size_t i) { return a.word[i]; }};
  }

  [[gnu::noinline]] friend MixedField mul(const MixedField& a, const MixedField& b) {
    return reduce(Product{a, b}, Nothing());
  }
  [[gnu::noinline]] friend MixedField sqr(const MixedField& a) {
    return reduce(Square{a}, Nothing());
  }
  [[gnu::noinline]] friend MixedField mul_sub(const MixedField& a, const MixedField& b,
                                              const MixedField& c) {
    return reduce(Product{a, b}, Element{c});
  }
  [[gnu::noinline]] friend MixedField sqr_sub(const MixedField& a, const MixedField& c) {
    return reduce(Square{a}, Element{c});
  }
  [[gnu::noinline]] friend MixedField mul_sub_mul(const MixedField& a, const MixedField& b,
                                                  const MixedField& c, const MixedField& d) {
    return reduce(Product{a, b}, Product{c, d});
  }
  [[gnu::noinline]] friend MixedField mul_sub_sqr(const MixedField& a, const MixedField& b,
                                                  const MixedField& c) {
    return reduce(Product{a, b}, Square{c});
  }

 private:
  using InSteps = MulxArithmetic::InSteps;

  /// From functions, so that each part is made in place.
  template <class MakeVector, class WordAt>
  [[gnu::always_inline]] MixedField(MakeVector make_vector, WordAt word_at)
      : vector(make_vector()) {
    set_words(word_at);
  }

  /// Through integer registers: a vector load of words that have just been stored would stall.
  template <class WordAt>
  [[gnu::always_inline]] void set_words(WordAt word_at) {
#pragma GCC unroll 3
    for (size_t i = 0; i < kWordLanes; ++i) {
      U256 value = word_at(i).value;
#pragma GCC unroll 4
      for (size_t j = 0; j < value.size(); ++j) {
        asm("" : "+r"(value[j]));
        word[i].value[j] = value[j];
      }
    }
  }

  // What `reduce` takes. Each gives its vector part as `Avx2Field::reduce` takes it, and works out
  // a word lane in `kSteps`.

  struct Product {
    static constexpr int kSteps = InSteps::kProductSteps;
    const MixedField& a;
    const MixedField& b;

    [[gnu::always_inline]] Avx2Field::Product vector() const { return {a.vector, b.vector}; }
    [[gnu::always_inline]] void run(int step, size_t lane, InSteps& work, U256& result) const {
      work.product(step, a.word[lane].value, b.word[lane].value, result);
    }
  };

  struct Square {
    static constexpr int kSteps = InSteps::kSquareSteps;
    const MixedField& a;

    [[gnu::always_inline]] Avx2Field::Square vector() const { return Avx2Field::Square(a.vector); }
    [[gnu::always_inline]] void run(int step, size_t lane, InSteps& work, U256& result) const {
      work.square(step, a.word[lane].value, result);
    }
  };

  struct Element {
    static constexpr int kSteps = 1;
    const MixedField& c;

    [[gnu::always_inline]] Avx2Field::Element vector() const { return {c.vector}; }
    [[gnu::always_inline]] void run(int /*step*/, size_t lane, InSteps& /*work*/,
                                    U256& result) const {
      result = c.word[lane].value;
    }
  };

  struct Nothing {
    static constexpr int kSteps = 0;

    [[gnu::always_inline]] static Avx2Field::Nothing vector() { return {}; }
  };

  /// The word lanes' work, one lane after another, shared evenly among the vector's rounds.
  template <class Plus, class Minus>
  struct WordWork {
    static constexpr int kStepsPerLane = Plus::kSteps + Minus::kSteps;
    static constexpr int kSteps = kWordLanes * kStepsPerLane;

    const Plus& plus;
    const Minus& minus;
    MulxField* results;
    InSteps work{};

    [[gnu::always_inline]] void run(int round) {
      const int end = (round + 1) * kSteps / Avx2Field::kRounds;
#pragma GCC unroll 8
      for (int n = round * kSteps / Avx2Field::kRounds; n < end; ++n) {
        take(n % kStepsPerLane, static_cast<size_t>(n / kStepsPerLane));
      }
    }

    [[gnu::always_inline]] void take(int step, size_t lane) {
      if (step < Plus::kSteps) return plus.run(step, lane, work, results[lane].value);
      if constexpr (Minus::kSteps > 0) {
        MulxField subtrahend{};  // Only the last step sets it.
        minus.run(step - Plus::kSteps, lane, work, subtrahend.value);
        if (step + 1 == kStepsPerLane) results[lane] = results[lane] - subtrahend;
      }
    }
  };

  template <class Plus, class Minus>
  [[gnu::always_inline]] static MixedField reduce(const Plus& plus, const Minus& minus) {
    MixedField result;
    result.vector = Avx2Field::reduce(plus.vector(), minus.vector(),
                                      WordWork<Plus, Minus>{plus, minus, result.word});
    return result;
  }
};

}  // namespace smgate::engine::cpu::sm2
