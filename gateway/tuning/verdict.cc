#include "gateway/tuning/verdict.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace smgate::gateway::tune {
namespace {

/// Student's t for a two-sided 95% interval, with five degrees of freedom.
constexpr double kStudentT = 2.571;
static_assert(kRepeats == 6);

double median_of(const Series& series, double (v1::TunePoint::*figure)() const) {
  std::array<double, kRepeats> figures{};
  std::ranges::transform(series, figures.begin(), figure);
  std::ranges::sort(figures);
  return (figures[kRepeats / 2 - 1] + figures[kRepeats / 2]) / 2;
}

v1::TunePoint medians_of(const Series& series, double budget_ms) {
  v1::TunePoint point = series.front();
  point.set_envelopes_per_second(median_of(series, &v1::TunePoint::envelopes_per_second));
  point.set_bytes_per_second(median_of(series, &v1::TunePoint::bytes_per_second));
  point.set_p50_ms(median_of(series, &v1::TunePoint::p50_ms));
  point.set_p99_ms(median_of(series, &v1::TunePoint::p99_ms));
  point.set_within_budget(point.p99_ms() <= budget_ms);
  return point;
}

bool ever_within_budget(const Series& series) {
  return std::ranges::any_of(series, &v1::TunePoint::within_budget);
}

/// The fastest that met the budget even once, or else the nearest to it.
const Series& strongest_of(const std::vector<Series>& present) {
  return *std::ranges::max_element(present, {}, [](const Series& series) {
    return ever_within_budget(series) ? median_of(series, &v1::TunePoint::envelopes_per_second)
                                      : -median_of(series, &v1::TunePoint::p99_ms);
  });
}

/// A paired t interval on the logarithms of the ratios. The noise is the way down to its lower end.
std::pair<double, double> gain_and_noise(const Series& challenger, const Series& present) {
  std::array<double, kRepeats> ratios{};
  double mean = 0;
  for (size_t i = 0; i < kRepeats; ++i) {
    ratios[i] = std::log(challenger[i].envelopes_per_second() / present[i].envelopes_per_second());
    mean += ratios[i] / kRepeats;
  }
  double variance = 0;
  for (const double ratio : ratios) variance += (ratio - mean) * (ratio - mean) / (kRepeats - 1);
  const double margin = kStudentT * std::sqrt(variance / kRepeats);
  return {std::expm1(mean), std::exp(mean) - std::exp(mean - margin)};
}

std::string figures_of(const v1::TunePoint& point) {
  return fmt::format("{:.0f} envelopes/s at a p99 of {:.1f} ms", point.envelopes_per_second(),
                     point.p99_ms());
}

std::string sentence_for(const v1::TuneResult& result, double budget_ms) {
  const std::string best = figures_of(result.best());
  const std::string present = figures_of(result.present());
  const std::string gain =
      fmt::format("{:+.1f}%, with noise of {:.1f}%", 100 * result.gain(), 100 * result.noise());
  if (result.verdict() == v1::TuneResult::VERDICT_FASTER) {
    return fmt::format("The best candidate carries {}, and the present settings {}: {}.", best,
                       present, gain);
  }
  if (result.verdict() == v1::TuneResult::VERDICT_MEETS_BUDGET) {
    return fmt::format(
        "The best candidate meets the budget of {} ms, with {}. The present "
        "settings do not: they carry {}.",
        budget_ms, best, present);
  }
  if (result.verdict() == v1::TuneResult::VERDICT_OVER_BUDGET) {
    return fmt::format(
        "Nothing meets the budget of {} ms. The present settings carry {}, and the "
        "best candidate {}.",
        budget_ms, present, best);
  }
  const std::string shortfall =
      result.best().within_budget() ? gain : "over the budget, with " + best;
  return fmt::format(
      "No candidate beats the present settings by more than the noise. They carry "
      "{}; the best of the others is {}.",
      present, shortfall);
}

}  // namespace

v1::TuneResult judge(const Finals& finals) {
  const Series& present = strongest_of(finals.present);
  v1::TuneResult result;
  *result.mutable_present() = medians_of(present, finals.budget_ms);
  *result.mutable_best() = medians_of(finals.challenger, finals.budget_ms);
  const auto [gain, noise] = gain_and_noise(finals.challenger, present);
  result.set_gain(gain);
  result.set_noise(noise);
  result.set_repeats(kRepeats);

  if (!result.best().within_budget()) {
    const bool present_will_do = std::ranges::any_of(finals.present, [&](const Series& series) {
      return medians_of(series, finals.budget_ms).within_budget();
    });
    result.set_verdict(present_will_do ? v1::TuneResult::VERDICT_KEEP_PRESENT
                                       : v1::TuneResult::VERDICT_OVER_BUDGET);
  } else if (!ever_within_budget(present) && !finals.present_met_budget_earlier) {
    result.set_verdict(v1::TuneResult::VERDICT_MEETS_BUDGET);
  } else {
    result.set_verdict(gain > noise ? v1::TuneResult::VERDICT_FASTER
                                    : v1::TuneResult::VERDICT_KEEP_PRESENT);
  }
  result.set_sentence(sentence_for(result, finals.budget_ms));
  return result;
}

}  // namespace smgate::gateway::tune
