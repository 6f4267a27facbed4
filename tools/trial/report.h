#pragma once

#include <chrono>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/instant.h"
#include "base/result.h"
#include "smgate/v1/admin.pb.h"

namespace smgate::tools {

inline double seconds_between(Instant start, Instant end) {
  return std::chrono::duration<double>(end - start).count();
}

/// What every trial counts and times.
struct Tally {
  size_t sent = 0;       ///< Accepted by the gateway.
  size_t delivered = 0;  ///< To the right mailbox, with the same content.
  size_t receipts = 0;   ///< With the right value.
  size_t wrong = 0;      ///< Deliveries and receipts that were not what was sent.
  size_t repeated = 0;   ///< Messages that came more than once.
  std::vector<double> latencies_ms;

  Tally& operator+=(const Tally& other);
};

/// A trial's findings, as a few lines or as one JSON object.
class Report {
 public:
  using Value = std::variant<bool, size_t, double, std::string>;

  /// `before` and `after` enclose the timed part, which took `seconds`.
  Report(Tally tally, double seconds, v1::GetStatsResponse before, v1::GetStatsResponse after);

  /// For the JSON form alone.
  void add_field(std::string name, Value value);
  /// For the text form alone. These come before the lines about speed.
  void add_line(std::string label, std::string text);
  /// Makes the trial a failure, unless `passed`.
  void require(bool passed, std::string problem);

  /// Prints it, and then gives the problems, if there were any, as the error.
  Status publish(bool json);

 private:
  void add_figures();

  Tally tally_;
  double seconds_;
  v1::GetStatsResponse before_;
  v1::GetStatsResponse after_;
  std::vector<std::pair<std::string, Value>> fields_;
  std::vector<std::vector<std::string>> lines_;
  std::vector<std::string> problems_;
};

}  // namespace smgate::tools
