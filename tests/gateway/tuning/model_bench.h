#pragma once

#include <random>

#include "gateway/tuning/bench.h"

namespace smgate::test {

/// A gateway on paper, which takes no time. A message takes `floor_ms` until the load saturates it.
class ModelBench final : public gateway::tune::Bench {
 public:
  using Values = gateway::tune::Values;

  std::function<double(const Values&)> capacity = [](const Values&) { return 50'000; };
  std::function<double(const Values&)> floor_ms = [](const Values&) { return 2; };
  /// Each measurement's speed is off by up to this part.
  double noise = 0;
  /// And the machine gets so much faster from each to the next.
  double drift = 0;
  std::mt19937 random;
  gateway::tune::Seconds spent{};

  Result<gateway::tune::Measurement> measure(const Values& values, size_t in_flight,
                                             gateway::tune::Seconds time) override {
    const auto load = static_cast<double>(in_flight);
    const double luck = 2 * static_cast<double>(random()) / std::mt19937::max() - 1;
    speed_ *= 1 + drift;
    const double rate =
        std::min(capacity(values), 1000 * load / floor_ms(values)) * speed_ * (1 + noise * luck);
    spent += time;
    return gateway::tune::Measurement{time, rate, 1024 * rate, 1000 * load / rate,
                                      1500 * load / rate};
  }

  size_t most_in_flight() const override { return 16'384; }

 private:
  double speed_ = 1;
};

}  // namespace smgate::test
