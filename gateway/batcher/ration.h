#pragma once

#include <algorithm>
#include <cstdint>

namespace smgate::gateway {

/// A right to one part in so many of something that only grows, such as time. A little may be saved
/// up, and a use may overdraw it. Not thread-safe.
class Ration {
 public:
  Ration(int64_t one_in, int64_t most_saved) : one_in_(one_in), span_(one_in * most_saved) {}

  bool has_some(int64_t now) const { return paid_for_at_ < now; }

  void take(int64_t now, int64_t amount) {
    const int64_t price = amount * one_in_;
    const int64_t due = std::max(paid_for_at_, now - span_) + price;
    // Debts do not pile up, or one who had it all to itself for a day would pay for a month. The
    // largest use is still paid for in full.
    paid_for_at_ = std::max(paid_for_at_, std::min(due, now + std::max(price, 4 * span_)));
  }

 private:
  const int64_t one_in_;
  const int64_t span_;  ///< In which it earns the most that it may save.
  int64_t paid_for_at_ = 0;
};

}  // namespace smgate::gateway
