#include "tools/trial/report.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "tools/io/output.h"
#include "tools/trial/test_bed.h"

namespace smgate::tools {
namespace {

double ratio(double top, double bottom) { return bottom > 0 ? top / bottom : 0; }

/// By nearest rank.
double percentile(const std::vector<double>& sorted, size_t percent) {
  return sorted.empty() ? 0 : sorted[(sorted.size() * percent + 99) / 100 - 1];
}

double mean_size(const v1::BatchStats& before, const v1::BatchStats& after) {
  return ratio(static_cast<double>(after.items() - before.items()),
               static_cast<double>(after.batches() - before.batches()));
}

/// To six places, which drops the noise of binary fractions.
Report::Value tidied(const Report::Value& value) {
  const double* number = std::get_if<double>(&value);
  return number != nullptr ? std::round(*number * 1e6) / 1e6 : value;
}

std::string whole(double number) { return with_commas(static_cast<size_t>(std::llround(number))); }

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  sent += other.sent;
  delivered += other.delivered;
  receipts += other.receipts;
  wrong += other.wrong;
  repeated += other.repeated;
  latencies_ms.insert(latencies_ms.end(), other.latencies_ms.begin(), other.latencies_ms.end());
  return *this;
}

Report::Report(Tally tally, double seconds, v1::GetStatsResponse before, v1::GetStatsResponse after)
    : tally_(std::move(tally)),
      seconds_(seconds),
      before_(std::move(before)),
      after_(std::move(after)) {
  const size_t lost = tally_.sent - std::min(tally_.sent, tally_.delivered);
  fields_ = {{"sent", tally_.sent},   {"delivered", tally_.delivered},
             {"lost", lost},          {"receipts", tally_.receipts},
             {"wrong", tally_.wrong}, {"repeated", tally_.repeated}};
  require(lost == 0, with_commas(lost) + " messages were lost");
  require(tally_.wrong == 0, with_commas(tally_.wrong) + " deliveries were not what was sent");
  require(tally_.receipts == tally_.sent, "some receipts are missing");
}

void Report::add_field(std::string name, Value value) {
  fields_.emplace_back(std::move(name), std::move(value));
}

void Report::add_line(std::string label, std::string text) {
  lines_.push_back({std::move(label), std::move(text)});
}

void Report::require(bool passed, std::string problem) {
  if (!passed) problems_.push_back(std::move(problem));
}

void Report::add_figures() {
  std::ranges::sort(tally_.latencies_ms);
  const double p50 = percentile(tally_.latencies_ms, 50);
  const double p99 = percentile(tally_.latencies_ms, 99);
  const double cpu_seconds = after_.cpu_seconds() - before_.cpu_seconds();
  const double rate = ratio(static_cast<double>(tally_.delivered), seconds_);
  const double cpu_rate = ratio(static_cast<double>(tally_.delivered), cpu_seconds);
  const double checked = mean_size(before_.admission(), after_.admission());
  const double opened = mean_size(before_.opening(), after_.opening());
  const double committed = mean_size(before_.commits(), after_.commits());
  fields_.insert(fields_.end(), {{"seconds", seconds_},
                                 {"envelopes_per_second", rate},
                                 {"p50_ms", p50},
                                 {"p99_ms", p99},
                                 {"gateway_cpu_seconds", cpu_seconds},
                                 {"envelopes_per_gateway_cpu_second", cpu_rate},
                                 {"gateway_peak_rss_bytes", size_t{after_.peak_rss_bytes()}},
                                 {"mean_admission_batch", checked},
                                 {"mean_opening_batch", opened},
                                 {"mean_commit_batch", committed},
                                 {"engine", after_.engine()},
                                 {"engine_description", after_.engine_description()}});
  add_line("Rate", fmt::format("{} envelopes a second, for {:.2f} s", whole(rate), seconds_));
  add_line("Latency",
           fmt::format("p50 {:.1f} ms, p99 {:.1f} ms, from sending to delivery", p50, p99));
  add_line("Gateway", fmt::format("{} envelopes a CPU-second ({:.2f} s), {} MiB at its peak",
                                  whole(cpu_rate), cpu_seconds, after_.peak_rss_bytes() >> 20));
  add_line("Mean batch",
           fmt::format("{:.1f} checked, {}{:.1f} synced to disk", checked,
                       opened > 0 ? fmt::format("{:.1f} opened, ", opened) : "", committed));
  add_line("Code path", after_.engine_description());
}

Status Report::publish(bool json) {
  add_figures();
  if (json) {
    nlohmann::ordered_json object{{"ok", problems_.empty()}};
    for (const auto& field : fields_) {
      std::visit([&](const auto& value) { object[field.first] = value; }, tidied(field.second));
    }
    SMGATE_TRY(print(object.dump(2) + '\n'));
  } else {
    add_line("Result", problems_.empty() ? "every check passed" : "FAILED");
    SMGATE_TRY(print_table(lines_));
  }
  if (problems_.empty()) return {};
  return kTrialFailed(fmt::format("The run failed: {}.", fmt::join(problems_, "; ")));
}

}  // namespace smgate::tools
