#pragma once

#include <deque>

#include "gateway/telemetry/totals.h"

namespace smgate::gateway {

/// The totals of the last hour: one a second for five minutes, and one in five before that. It is
/// never empty. Not thread-safe; an interval lasts until the next `add`.
class History {
 public:
  static constexpr std::chrono::seconds kKept = std::chrono::hours(1);

  explicit History(Totals first) { totals_.push_back(std::move(first)); }

  bool is_due(Instant now) const;
  void add(Totals totals);

  /// The shortest that ends at the newest totals and covers `span`, or else all that there is.
  Interval last(std::chrono::seconds span) const;
  /// That interval, cut into steps of at least `step`, less an unfinished one at its end.
  std::vector<Interval> steps(std::chrono::seconds span, std::chrono::seconds step) const;

 private:
  std::deque<Totals>::const_iterator start_of(std::chrono::seconds span) const;

  std::deque<Totals> totals_;
  size_t thinned_ = 1;  ///< So many at the front are far enough apart already.
};

}  // namespace smgate::gateway
