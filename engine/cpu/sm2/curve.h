#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/cpu/features.h"
#include "engine/cpu/sm2/key_tables.h"

namespace smgate::engine::cpu::sm2 {

/// Scalar multiplication in batches. It supplies each item's tables, and deals the items out to the
/// kernels that suit their number. Thread-safe.
class Curve {
 public:
  /// Building the wide table of G takes about as long as it saves in this many verifications.
  static constexpr size_t kUsesForWideBase = 4096;

  Curve(Features features, size_t key_table_bytes);

  std::string_view name() const { return name_; }
  KeyTables& key_tables() const { return key_tables_; }
  /// Of the widest kernels.
  size_t lanes() const { return tiers_.front().kernels->lanes; }

  /// How much of the stack a batch of `items` may leave secrets on.
  size_t stack_bytes(size_t items) const;

  /// Empty unless the 65 bytes are 04 || x || y, with coordinates below p, on the curve.
  std::optional<Point> decode(const uint8_t* encoded) const;

  // Each of these takes `term.scalar` as k and sets x and y.

  /// kG, in constant time.
  void multiply_base(std::span<Multiplication> items) const;
  /// kP, in constant time, for points that will not be seen again.
  void multiply(std::span<Multiplication> items) const;
  /// kP, in constant time, for public keys.
  void multiply_key(std::span<Multiplication> items) const;
  /// kP + sG, for public keys and public scalars. `base_term.scalar` is s.
  void combine(std::span<Multiplication> items) const;

 private:
  using Comb = std::vector<TableEntry>;
  using Items = std::span<Multiplication* const>;

  /// Kernels, and the fewest items for which a vector of theirs beats the tiers after it.
  struct Tier {
    const LaneKernels* kernels;
    size_t fewest;
  };

  template <class Item, class Run>
  void deal(std::span<Item> items, Run run) const;
  template <class Run>
  void with_fresh_tables(Items items, Run run) const;
  template <class Run>
  void with_key_tables(std::span<Multiplication> items, Run run) const;

  void fill_combs(std::span<const Blank> combs, Shape shape) const;
  const Comb* build_base_table(Shape shape) const;
  const Comb& base_table() const;
  const Comb* wide_base_table(size_t uses) const;

  std::string_view name_;
  const ScalarKernels* scalar_;
  std::vector<Tier> tiers_;  ///< Widest first. The last has one lane.
  mutable KeyTables key_tables_;
};

}  // namespace smgate::engine::cpu::sm2
