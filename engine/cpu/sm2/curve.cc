#include "engine/cpu/sm2/curve.h"

#include <algorithm>
#include <atomic>

#include "engine/cpu/scratch.h"
#include "engine/cpu/sm2/workspace.h"

namespace smgate::engine::cpu::sm2 {
namespace {

/// How many fresh tables share an inversion. More would push them out of the cache.
constexpr size_t kFreshTablesAtOnce = 32;

bool has_ifma(Features features) { return has_all(features, kAvx2 | kAvx512 | kIfma); }

/// A lone table is built in one lane, so beside IFMA's 16 it costs more uses than elsewhere.
KeyTables::Cost cost_of_key_table(Features features) {
  return {.entries = kKeyShape.size(), .uses = has_ifma(features) ? KeyTables::kUsesToQualify : 2};
}

std::vector<Multiplication*> pointers_to(std::span<Multiplication> items) {
  std::vector<Multiplication*> pointers(items.size());
  for (size_t i = 0; i < items.size(); ++i) pointers[i] = &items[i];
  return pointers;
}

}  // namespace

Curve::Curve(Features features, size_t key_table_bytes)
    : name_("portable"),
      scalar_(&kPortableKernels),
      key_tables_(key_table_bytes, cost_of_key_table(features),
                  [this](std::span<const Blank> tables) { fill_combs(tables, kKeyShape); }) {
#if defined(__x86_64__)
  if (has_all(features, kAvx2)) scalar_ = &kMulxKernels;
  if (has_ifma(features)) {
    name_ = "AVX-512 IFMA";
    tiers_ = {{&kIfmaPairKernels, 9}, {&kIfmaKernels, 2}};
  } else if (has_all(features, kAvx2 | kWholeVectors)) {
    name_ = "AVX2";
    tiers_ = {{&kAvx2Kernels, 3}};
  } else if (has_all(features, kAvx2)) {
    name_ = "AVX2+mulx";
    tiers_ = {{&kMixedKernels, 5}};
  }
#endif
  tiers_.push_back({scalar_, 1});
}

/// Calls `run(kernels, some items)` until every item has been run.
template <class Item, class Run>
void Curve::deal(std::span<Item> items, Run run) const {
  for (const auto& [kernels, fewest] : tiers_) {
    const size_t in_last_vector = items.size() % kernels->lanes;
    const size_t taken = items.size() - (in_last_vector < fewest ? in_last_vector : 0);
    if (taken > 0) run(*kernels, items.first(taken));
    items = items.subspan(taken);
  }
}

size_t Curve::stack_bytes(size_t items) const {
  const auto widest = std::ranges::find_if(tiers_, [&](Tier tier) { return items >= tier.fewest; });
  return widest == tiers_.end() ? 0 : widest->kernels->stack_bytes;
}

std::optional<Point> Curve::decode(const uint8_t* encoded) const {
  const U256 x = load_big_endian(encoded + 1);
  const U256 y = load_big_endian(encoded + 33);
  if (encoded[0] != 4 || !is_less(x, kP) || !is_less(y, kP)) return std::nullopt;
  Point point;
  if (!scalar_->make_point(x, y, point)) return std::nullopt;
  return point;
}

void Curve::fill_combs(std::span<const Blank> combs, Shape shape) const {
  deal(combs, [&](const LaneKernels& kernels, std::span<const Blank> some) {
    kernels.fill_combs(some, shape);
  });
}

/// The tables of G serve the whole process, since all kernels would build the same bytes. They are
/// never freed, so that threads may still use them while it exits.
const Curve::Comb* Curve::build_base_table(Shape shape) const {
  auto table = std::make_unique<Comb>(shape.size());
  Blank generator{.entries = table->data()};
  scalar_->make_point(kGx, kGy, generator.point);
  fill_combs({&generator, 1}, shape);
  return table.release();
}

const Curve::Comb& Curve::base_table() const {
  static const Comb* const table = build_base_table(kBaseShape);
  return *table;
}

/// Null until it has been earned. The call that earns it builds it, and no other waits.
const Curve::Comb* Curve::wide_base_table(size_t uses) const {
  static constinit std::atomic<const Comb*> table = nullptr;
  static constinit std::atomic<size_t> uses_so_far = 0;
  if (const Comb* const ready = table) return ready;
  const size_t before = uses_so_far.fetch_add(uses);
  if (before < kUsesForWideBase && before + uses >= kUsesForWideBase) {
    table = build_base_table(kWideBaseShape);
  }
  return table;
}

/// Calls `run(kernels, some items, shape)` with tables made for the occasion.
template <class Run>
void Curve::with_fresh_tables(Items items, Run run) const {
  const Workspace<TableEntry, Secrecy::kPublic> tables(items.size() * kFreshShape.size());
  const Workspace<Blank, Secrecy::kPublic> rows(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    rows[i] = {items[i]->point, &tables[i * kFreshShape.size()]};
    items[i]->term.table = rows[i].entries;
  }
  deal(std::span<const Blank>(rows), [&](const LaneKernels& kernels, std::span<const Blank> some) {
    const size_t at_once = kFreshTablesAtOnce / kernels.lanes * kernels.lanes;
    in_groups(some, at_once, [&](std::span<const Blank> group) {
      kernels.fill_rows(group, kFreshShape.row_size());
    });
  });
  deal(items, [&](const LaneKernels& kernels, Items some) { run(kernels, some, kFreshShape); });
}

/// As `with_fresh_tables`, but a frequent key has a better table ready.
template <class Run>
void Curve::with_key_tables(std::span<Multiplication> items, Run run) const {
  const std::vector<KeyTables::Lease> leases = key_tables_.find(items);
  for (size_t i = 0; i < items.size(); ++i) {
    items[i].term.table = leases[i] ? leases[i]->entries.data() : nullptr;
  }
  std::vector<Multiplication*> all = pointers_to(items);
  const auto rare = std::partition(all.begin(), all.end(),
                                   [](const Multiplication* item) { return item->term.table; });
  deal(Items(all.begin(), rare),
       [&](const LaneKernels& kernels, Items some) { run(kernels, some, kKeyShape); });
  with_fresh_tables(Items(rare, all.end()), run);
}

void Curve::multiply_base(std::span<Multiplication> items) const {
  const TableEntry* table = base_table().data();
  for (Multiplication& item : items) item.term.table = table;
  deal(Items(pointers_to(items)),
       [](const LaneKernels& kernels, Items some) { kernels.multiply(some, kBaseShape); });
}

void Curve::multiply(std::span<Multiplication> items) const {
  with_fresh_tables(pointers_to(items), [](const LaneKernels& kernels, Items some, Shape shape) {
    kernels.multiply(some, shape);
  });
}

void Curve::multiply_key(std::span<Multiplication> items) const {
  with_key_tables(items, [](const LaneKernels& kernels, Items some, Shape shape) {
    kernels.multiply(some, shape);
  });
}

void Curve::combine(std::span<Multiplication> items) const {
  const Comb* const wide = wide_base_table(items.size());
  const TableEntry* table = wide ? wide->data() : base_table().data();
  for (Multiplication& item : items) item.base_term.table = table;
  with_key_tables(items, [&](const LaneKernels& kernels, Items some, Shape shape) {
    kernels.combine(some, shape, wide ? kWideBaseShape : kBaseShape);
  });
}

}  // namespace smgate::engine::cpu::sm2
