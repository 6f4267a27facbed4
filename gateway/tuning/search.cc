#include "gateway/tuning/search.h"

#include <algorithm>
#include <deque>

#include "gateway/tuning/verdict.h"

namespace smgate::gateway::tune {
namespace {

/// About how many measurements a search makes.
constexpr double kMeasurements = 64;
/// The part of the time that may go on finding a challenger.
constexpr double kSearchShare = 0.65;
/// Loads are chosen for this much of the budget, so that a repeat is likely to be within it too.
constexpr double kAim = 0.8;
/// A smaller difference between two single measurements is not acted on.
constexpr double kSlight = 1.03;
constexpr size_t kLoadsForEachCandidate = 3;

/// Settings to change together.
using Move = std::vector<std::pair<knob::Index, uint64_t>>;

/// Those that are likeliest to matter come first, in case time runs out.
std::vector<Move> moves_in(const SearchSpace& space) {
  std::vector<Move> moves;
  for (const uint64_t items : {256, 1024, 64, 16}) {
    // Twice what so many curve operations count for, which leaves as much again for bodies.
    moves.push_back({{knob::kBatchItems, items}, {knob::kBatchBytes, items * 32 * kKiB}});
  }
  const uint64_t most = kTunables[knob::kWorkers].high;
  for (const uint64_t workers : {size_t{0}, (space.cores + 1) / 2, 2 * space.cores}) {
    if (workers != space.cores && workers <= most) moves.push_back({{knob::kWorkers, workers}});
  }
  if (space.has_commit_window) {
    for (const uint64_t window : {0, 250, 1000}) moves.push_back({{knob::kCommitWindow, window}});
  }
  if (space.has_gpu) {
    const uint64_t never = kTunables[knob::kGpuMinBatchBytes].high;
    for (const uint64_t bytes : {uint64_t{0}, kMiB, never}) {
      moves.push_back({{knob::kGpuMinBatchBytes, bytes}});
    }
    for (const uint64_t threads : {0, 256}) moves.push_back({{knob::kGpuBlockThreads, threads}});
  }
  return moves;
}

struct Contender {
  uint32_t index = 0;
  Values values{};
  std::vector<v1::TunePoint> points{};

  /// The lightest load that does about as well as any within the budget, or else the nearest miss.
  const v1::TunePoint& best() const {
    double most = 0;
    for (const v1::TunePoint& point : points) {
      if (point.within_budget()) most = std::max(most, point.envelopes_per_second());
    }
    if (most == 0) return *std::ranges::min_element(points, {}, &v1::TunePoint::p99_ms);
    return *std::ranges::min_element(points, {}, [most](const v1::TunePoint& point) {
      const bool will_do = point.within_budget() && point.envelopes_per_second() * kSlight >= most;
      return will_do ? point.in_flight() : UINT32_MAX;
    });
  }
};

bool beats(const v1::TunePoint& one, const v1::TunePoint& other, double margin) {
  if (one.within_budget() != other.within_budget()) return one.within_budget();
  return one.within_budget() ? one.envelopes_per_second() > margin * other.envelopes_per_second()
                             : margin * one.p99_ms() < other.p99_ms();
}

class Search {
 public:
  Search(Bench& bench, const SearchSpace& space, v1::AutoTune& tune,
         const std::function<void()>& report)
      : bench_(bench),
        space_(space),
        tune_(tune),
        report_(report),
        allowed_(tune.duration_seconds()),
        slice_(allowed_ / kMeasurements),
        // A measurement must be some times as long as the latency in it.
        aim_ms_(std::min(kAim * tune.p99_budget_ms(), std::max(40.0, 1000 * slice_.count() / 4))) {}

  Status run() {
    tune_.set_state(v1::AutoTune::STATE_SEARCHING);
    Contender& present = enter(space_.present);
    SMGATE_TRY(trace_curve(present));
    SMGATE_ASSIGN(Contender* const challenger, find_challenger());
    SMGATE_ASSIGN(v1::TuneResult result, confirm(present, *challenger));

    const bool offers = result.verdict() == v1::TuneResult::VERDICT_FASTER ||
                        result.verdict() == v1::TuneResult::VERDICT_MEETS_BUDGET;
    const Contender& winner = offers ? *challenger : present;
    *result.mutable_offer() = tune_.candidates(static_cast<int>(winner.index)).changes();
    result.set_toml("# " + result.sentence() + "\n\n" + to_toml(winner.values));
    *tune_.mutable_result() = std::move(result);
    return {};
  }

 private:
  Contender& enter(const Values& values) {
    auto& changes = *tune_.add_candidates()->mutable_changes();
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] != space_.present[i]) changes[std::string(kTunables[i].key)] = values[i];
    }
    contenders_.push_back({static_cast<uint32_t>(contenders_.size()), values});
    return contenders_.back();
  }

  Result<v1::TunePoint> measure(Contender& contender, size_t load, Seconds time) {
    SMGATE_ASSIGN(const Measurement measured, bench_.measure(contender.values, load, time));
    spent_ += measured.taken;
    v1::TunePoint& point = *tune_.add_points();
    point.set_candidate(contender.index);
    point.set_in_flight(static_cast<uint32_t>(load));
    point.set_envelopes_per_second(measured.envelopes_per_second);
    point.set_bytes_per_second(measured.bytes_per_second);
    point.set_p50_ms(measured.p50_ms);
    point.set_p99_ms(measured.p99_ms);
    point.set_within_budget(measured.p99_ms <= tune_.p99_budget_ms());
    point.set_confirming(tune_.state() == v1::AutoTune::STATE_CONFIRMING);
    if (!point.confirming()) {
      contender.points.push_back(point);
      tune_.set_progress(std::min(spent_ / allowed_, kSearchShare));
    }
    report_();
    return point;
  }

  /// Once a gateway is saturated, latency is in proportion to the load.
  size_t load_after(const v1::TunePoint& point) const {
    const double load = point.in_flight() * std::clamp(aim_ms_ / point.p99_ms(), 0.25, 4.0);
    return std::clamp<size_t>(static_cast<size_t>(load), 1, bench_.most_in_flight());
  }

  Status approach_budget(Contender& contender, size_t load, size_t tries) {
    for (; tries > 0; --tries) {
      SMGATE_ASSIGN(const v1::TunePoint point, measure(contender, load, slice_));
      const size_t next = load_after(point);
      if (next == load || (point.within_budget() && 4 * next < 5 * load)) break;
      load = next;
    }
    return {};
  }

  /// From a lone message up. One slow sync can spoil a point, so one miss does not end it.
  Status trace_curve(Contender& present) {
    const size_t most = bench_.most_in_flight();
    SMGATE_ASSIGN(const Measurement warm_up,
                  bench_.measure(present.values, std::min<size_t>(64, most), slice_));
    spent_ += warm_up.taken;
    size_t misses = 0;
    for (size_t load = 1; misses < 2; load = std::min(4 * load, most)) {
      SMGATE_ASSIGN(const v1::TunePoint point, measure(present, load, slice_));
      misses = point.p99_ms() > aim_ms_ ? misses + 1 : 0;
      if (load == most || point.p50_ms() > aim_ms_) break;
    }
    return approach_budget(present, load_after(present.best()), 2);
  }

  /// Only if it wins twice more, back to back. Otherwise a change that was merely lucky would ride
  /// into the offer with one that pays.
  Result<bool> takes_lead(Contender& contender, Contender& leader) {
    if (!beats(contender.best(), leader.best(), kSlight)) return false;
    const size_t load = contender.best().in_flight();
    SMGATE_ASSIGN(const v1::TunePoint theirs, measure(leader, load, slice_));
    SMGATE_ASSIGN(const v1::TunePoint first, measure(contender, load, slice_));
    if (!beats(first, theirs, kSlight)) return false;
    SMGATE_ASSIGN(const v1::TunePoint second, measure(contender, load, slice_));
    SMGATE_ASSIGN(const v1::TunePoint theirs_again, measure(leader, load, slice_));
    return beats(second, theirs_again, kSlight);
  }

  Result<Contender*> find_challenger() {
    Contender* leader = &contenders_.front();
    Contender* challenger = nullptr;
    for (const Move& move : moves_in(space_)) {
      if (challenger != nullptr && spent_ > kSearchShare * allowed_) break;
      Values values = leader->values;
      for (const auto& [index, value] : move) values[index] = value;
      const bool same_threads = move.front() == Move::value_type(knob::kWorkers, 0) &&
                                leader->values[knob::kWorkers] == space_.cores;
      const bool tried = std::ranges::count(contenders_, values, &Contender::values) != 0;
      if (same_threads || tried) continue;

      Contender& contender = enter(values);
      SMGATE_TRY(approach_budget(contender, leader->best().in_flight(), kLoadsForEachCandidate));
      SMGATE_ASSIGN(const bool leads, takes_lead(contender, *leader));
      if (leads) leader = &contender;
      // Until one leads, the challenger is the best of the rest.
      if (leads || challenger == nullptr ||
          (challenger != leader && beats(contender.best(), challenger->best(), 1))) {
        challenger = &contender;
      }
    }
    return challenger;
  }

  Result<v1::TuneResult> confirm(Contender& present, Contender& challenger) {
    const v1::TunePoint& found = challenger.best();
    const size_t load =
        found.p99_ms() > kAim * tune_.p99_budget_ms() ? load_after(found) : found.in_flight();
    Finals finals{.budget_ms = tune_.p99_budget_ms(),
                  .present = std::vector<Series>(load == present.best().in_flight() ? 1 : 2),
                  .present_met_budget_earlier = present.best().within_budget()};
    struct Entry {
      Contender* contender;
      size_t load;
      Series* series;
    };
    std::vector<Entry> entries{{&challenger, load, &finals.challenger},
                               {&present, load, &finals.present.front()}};
    if (finals.present.size() == 2) {
      entries.push_back({&present, present.best().in_flight(), &finals.present.back()});
    }

    tune_.set_state(v1::AutoTune::STATE_CONFIRMING);
    const auto count = static_cast<double>(kRepeats * entries.size());
    const Seconds time = std::max(slice_, (allowed_ - spent_) / count);
    const double step = (1 - tune_.progress()) / (count + 1);
    for (size_t repeat = 0; repeat < kRepeats; ++repeat) {
      for (const Entry& entry : entries) {
        tune_.set_progress(tune_.progress() + step);
        SMGATE_ASSIGN((*entry.series)[repeat], measure(*entry.contender, entry.load, time));
      }
      // So that neither gains from a drift, or from what ran just before it.
      std::ranges::reverse(entries);
    }
    return judge(finals);
  }

  Bench& bench_;
  const SearchSpace& space_;
  v1::AutoTune& tune_;
  const std::function<void()>& report_;
  const Seconds allowed_;
  const Seconds slice_;
  const double aim_ms_;
  Seconds spent_{};
  std::deque<Contender> contenders_;  ///< The first is the present settings.
};

}  // namespace

Status search(Bench& bench, const SearchSpace& space, v1::AutoTune& tune,
              const std::function<void()>& report) {
  return Search(bench, space, tune, report).run();
}

}  // namespace smgate::gateway::tune
