#include "gateway/telemetry/history.h"

#include <algorithm>

namespace smgate::gateway {
namespace {

constexpr std::chrono::seconds kFineStep{1};
constexpr std::chrono::seconds kCoarseStep{5};
constexpr std::chrono::minutes kFineSpan{5};
/// Timers are not exact, and a step that is a hair short must not become two.
constexpr std::chrono::milliseconds kStepSlack{250};

bool are_apart(Instant earlier, Instant later, std::chrono::seconds step) {
  return later - earlier >= step - kStepSlack;
}

}  // namespace

bool History::is_due(Instant now) const { return are_apart(totals_.back().taken, now, kFineStep); }

void History::add(Totals totals) {
  const Instant now = totals.taken;
  totals_.push_back(std::move(totals));
  while (totals_[thinned_].taken < now - kFineSpan) {
    if (are_apart(totals_[thinned_ - 1].taken, totals_[thinned_].taken, kCoarseStep)) {
      ++thinned_;
    } else {
      totals_.erase(totals_.begin() + static_cast<ptrdiff_t>(thinned_));
    }
  }
  for (; thinned_ > 1 && totals_[1].taken <= now - kKept; --thinned_) totals_.pop_front();
}

Interval History::last(std::chrono::seconds span) const {
  return {*start_of(span), totals_.back()};
}

std::vector<Interval> History::steps(std::chrono::seconds span, std::chrono::seconds step) const {
  std::vector<Interval> intervals;
  auto from = start_of(span);
  for (auto to = std::next(from); to != totals_.end(); ++to) {
    if (!are_apart(from->taken, to->taken, step)) continue;
    intervals.push_back({*from, *to});
    from = to;
  }
  return intervals;
}

std::deque<Totals>::const_iterator History::start_of(std::chrono::seconds span) const {
  const Instant latest = totals_.back().taken - span + kStepSlack;
  const auto after = std::ranges::upper_bound(totals_, latest, {}, &Totals::taken);
  return after == totals_.begin() ? after : std::prev(after);
}

}  // namespace smgate::gateway
