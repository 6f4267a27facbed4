#include "gateway/batcher/throttle.h"

#include <algorithm>
#include <cmath>

namespace smgate::gateway {

std::chrono::milliseconds Throttle::charge(Rates rates, Time now, uint64_t items, uint64_t bytes,
                                           std::chrono::milliseconds patience) {
  const std::scoped_lock lock(mutex_);
  pay_off(rates, now);
  const std::chrono::milliseconds delay = arrears(rates);
  if (delay <= patience) {
    if (rates.items != 0) items_owed_ += static_cast<double>(items);
    if (rates.bytes != 0) bytes_owed_ += static_cast<double>(bytes);
  }
  return delay;
}

void Throttle::pay_off(Rates rates, Time now) {
  // A clock that is set back pays nothing for the step, and then pays as usual.
  const double seconds = std::max(0.0, std::chrono::duration<double>(now - paid_to_).count());
  paid_to_ = now;
  const auto pay = [seconds](double owed, uint64_t rate) {
    return rate == 0 ? 0 : std::max(0.0, owed - seconds * static_cast<double>(rate));
  };
  items_owed_ = pay(items_owed_, rates.items);
  bytes_owed_ = pay(bytes_owed_, rates.bytes);
}

std::chrono::milliseconds Throttle::arrears(Rates rates) const {
  const auto past_the_burst = [](double owed, uint64_t rate) {
    return rate == 0 ? 0 : owed / static_cast<double>(rate) - 1;
  };
  const double seconds = std::max(
      {0.0, past_the_burst(items_owed_, rates.items), past_the_burst(bytes_owed_, rates.bytes)});
  return std::chrono::milliseconds(static_cast<int64_t>(std::ceil(1000 * seconds)));
}

}  // namespace smgate::gateway
