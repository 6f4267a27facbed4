// `smgate tune` and `smgate tune cancel`.

#include "tools/cli/tune.h"

#include <fmt/format.h>

#include <atomic>
#include <charconv>
#include <map>

#include "base/file.h"
#include "gateway/config/units.h"
#include "smgate/v1/tuning.pb.h"
#include "tools/cli/access.h"
#include "tools/cli/stand_in.h"
#include "tools/io/output.h"
#include "tools/io/progress.h"
#include "tools/process/on_signal.h"

namespace smgate::tools {
namespace {

constexpr Reason kTuneStopped{Code::kAborted, "TUNE_STOPPED"};

Result<v1::TrafficMix::Size> parse_mix_size(std::string_view text) {
  const size_t colon = std::min(text.find(':'), text.size());
  const Result<uint64_t> bytes =
      gateway::parse_quantity(text.substr(0, colon), gateway::kByteUnits, UINT32_MAX);
  double share = 1;
  bool has_share = true;
  if (colon < text.size()) {
    const char* const end = text.data() + text.size();
    const auto read = std::from_chars(text.data() + colon + 1, end, share);
    has_share = read.ec == std::errc() && read.ptr == end;
  }
  if (!bytes || !has_share) {
    return reason::kBadRequest(fmt::format("--size \"{}\" is not like 200, 4KiB or 4KiB:9.", text));
  }
  v1::TrafficMix::Size size;
  size.set_bytes(static_cast<uint32_t>(*bytes));
  size.set_share(share);
  return size;
}

/// Its mix has only what the command line gives.
Result<v1::StartAutoTuneRequest> tune_request(const TuneArguments& arguments) {
  v1::StartAutoTuneRequest request;
  request.set_p99_budget_ms(arguments.p99_ms);
  request.set_duration_seconds(arguments.duration_seconds);
  for (const std::string& text : arguments.sizes) {
    SMGATE_ASSIGN(*request.mutable_mix()->add_sizes(), parse_mix_size(text));
  }
  if (arguments.fan_out) request.mutable_mix()->set_fan_out(*arguments.fan_out);
  if (arguments.gateway_custody) {
    request.mutable_mix()->set_gateway_custody_share(*arguments.gateway_custody);
  }
  return request;
}

/// The gateway, or if none is running, `stand_in` in its place.
Result<sdk::Operator> gateway_to_tune(const TuneArguments& arguments, StandIn& stand_in) {
  gateway::Config config;
  if (!arguments.config.empty()) {
    SMGATE_ASSIGN(config, gateway::load_config(arguments.config));
  }
  AdminArguments where = arguments.admin;
  if (arguments.data_is_named) config.server.data = where.data;
  where.data = config.server.data;

  std::error_code error;
  const bool never_ran =
      !std::filesystem::exists(config.server.data / gateway::kOperatorFile, error) && !error;
  if (!where.credential.empty() || !never_ran) {
    SMGATE_ASSIGN(sdk::Operator admin, as_operator(where));
    const auto answer = admin.call<v1::GetAutoTuneResponse>(v1::GetAutoTuneRequest());
    if (answer) return admin;
    if (!where.credential.empty() || !answer.error().is(sdk::kUnreachable)) return answer.error();
  }
  if (arguments.data_is_named && !std::filesystem::is_directory(config.server.data, error)) {
    return kFileError("There is no folder " + where.data + ".");
  }
  const std::string absence = "No gateway is running on " + where.data;
  if (arguments.apply) {
    return sdk::kUnreachable(absence + ", and --apply needs one. Start it, or use --out.");
  }
  tell(absence + ", so a temporary one is measured in its place.");
  SMGATE_ASSIGN(const v1::Credential credential, stand_in.start(config));
  return sdk::Operator(credential);
}

std::string describe_tune(const v1::AutoTune& tune) {
  std::vector<std::string> sizes;
  for (const v1::TrafficMix::Size& size : tune.mix().sizes()) {
    sizes.push_back(count_of(size.bytes(), "byte"));
    if (tune.mix().sizes_size() > 1) sizes.back() += fmt::format(" ({:.3g}%)", 100 * size.share());
  }
  return fmt::format(
      "Measuring for about {} s, with a p99 budget of {} ms.\nTraffic{}: {}; fan-out {:.4g}; "
      "{:.0f}% in gateway custody.",
      tune.duration_seconds(), tune.p99_budget_ms(),
      tune.mix_source() == v1::AutoTune::MIX_SOURCE_LAST_HOUR ? ", as in the last hour" : "",
      fmt::join(sizes, ", "), tune.mix().fan_out(), 100 * tune.mix().gateway_custody_share());
}

Result<v1::AutoTune> follow_tune(const sdk::Operator& admin, v1::AutoTune tune,
                                 const std::function<bool()>& wants_cancel) {
  Progress progress("Measuring", 100);
  for (bool cancelled = false; tune.state() < v1::AutoTune::STATE_DONE;) {
    if (wants_cancel() && !std::exchange(cancelled, true)) {
      v1::CancelAutoTuneRequest cancel;
      cancel.set_id(tune.id());
      SMGATE_TRY(admin.call<v1::CancelAutoTuneResponse>(cancel));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    SMGATE_ASSIGN(const auto now, admin.call<v1::GetAutoTuneResponse>(v1::GetAutoTuneRequest()));
    if (now.tune().id() != tune.id() || now.tune().started_at_ms() != tune.started_at_ms()) {
      return kTuneStopped("The gateway has restarted, or another auto-tune has taken its place.");
    }
    tune = now.tune();
    progress.update(static_cast<size_t>(100 * tune.progress()));
  }
  return tune;
}

std::string describe_candidate(const v1::TuneCandidate& candidate) {
  const std::map<std::string, uint64_t> changes(candidate.changes().begin(),
                                                candidate.changes().end());
  std::string text;
  for (const auto& [key, value] : changes) {
    std::string spelling = spell_setting(key, value);
    std::erase(spelling, ' ');
    text += (text.empty() ? "" : " ") + key.substr(key.find('.') + 1) + "=" + spelling;
  }
  return text.empty() ? "the present settings" : text;
}

/// Each candidate's best point in the search, and the verdict.
Status print_tune(const v1::AutoTune& tune) {
  const auto merit = [](const v1::TunePoint& point) {
    return point.within_budget() ? point.envelopes_per_second() : -point.p99_ms();
  };
  std::map<uint32_t, v1::TunePoint> best;
  for (const v1::TunePoint& point : tune.points()) {
    v1::TunePoint& kept = best.try_emplace(point.candidate(), point).first->second;
    if (!point.confirming() && merit(point) > merit(kept)) kept = point;
  }
  std::vector<std::vector<std::string>> rows{{"ENVELOPES/S", "P99 MS", "IN FLIGHT", "CANDIDATE"}};
  for (const auto& [index, point] : best) {
    rows.push_back({with_commas(static_cast<size_t>(point.envelopes_per_second())),
                    fmt::format("{:.1f}{}", point.p99_ms(), point.within_budget() ? "" : " (over)"),
                    with_commas(point.in_flight()),
                    describe_candidate(tune.candidates(static_cast<int>(index)))});
  }
  SMGATE_TRY(print_table(rows));
  return print(fmt::format("\nMeasured {} times more, in turns: {}\n", tune.result().repeats(),
                           tune.result().sentence()));
}

Status conclude_tune(const TuneArguments& arguments, const sdk::Operator& admin,
                     const v1::AutoTune& tune) {
  if (arguments.admin.json) SMGATE_TRY(print(to_json(tune) + "\n"));
  if (tune.state() == v1::AutoTune::STATE_CANCELLED) return kTuneStopped("It was cancelled.");
  if (tune.state() != v1::AutoTune::STATE_DONE) return kTuneStopped(tune.detail());
  if (!arguments.admin.json) SMGATE_TRY(print_tune(tune));

  const v1::TuneResult& result = tune.result();
  if (!arguments.out.empty()) {
    SMGATE_TRY(write_private_file(arguments.out, result.toml(), IfExists::kFail));
  }
  if (result.offer().empty()) return {};
  const std::string offer =
      describe_candidate(tune.candidates(static_cast<int>(result.best().candidate())));
  if (!arguments.apply) {
    return arguments.admin.json ? Status() : print("To use it: smgate tune set " + offer + "\n");
  }
  v1::ApplyAutoTuneRequest apply;
  apply.set_id(tune.id());
  SMGATE_TRY(admin.call<v1::ApplyAutoTuneResponse>(apply, std::chrono::minutes(1)));
  tell("Applied " + offer + ". `smgate tune undo` takes that back.");
  return {};
}

Status run_tune(const TuneArguments& arguments, const std::atomic<int>& signal) {
  SMGATE_ASSIGN(v1::StartAutoTuneRequest request, tune_request(arguments));
  if (const std::filesystem::path out = arguments.out; !out.empty()) {
    std::error_code error;
    if (std::filesystem::exists(out, error)) return kFileError(arguments.out + " exists already.");
    if (!std::filesystem::is_directory(out.has_parent_path() ? out.parent_path() : ".", error)) {
      return kFileError("There is no folder for " + arguments.out + ".");
    }
  }
  StandIn stand_in;
  SMGATE_ASSIGN(const sdk::Operator admin, gateway_to_tune(arguments, stand_in));
  SMGATE_ASSIGN(const auto started, admin.call<v1::StartAutoTuneResponse>(request));
  tell(describe_tune(started.tune()));
  const auto interrupted = [&signal] { return signal != 0; };
  SMGATE_ASSIGN(const v1::AutoTune tune, follow_tune(admin, started.tune(), interrupted));
  return interrupted() ? Status() : conclude_tune(arguments, admin, tune);
}

}  // namespace

Status auto_tune(const TuneArguments& arguments) {
  std::atomic<int> signal = 0;
  const OnSignal on_signal([&signal](int number) { signal = number; });
  Status status = run_tune(arguments, signal);
  if (signal == 0) return status;
  tell(status ? "The auto-tune has stopped." : status.error().message);
  die_of(signal);
}

Status cancel_auto_tune(const TuneArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  SMGATE_ASSIGN(const auto now, admin.call<v1::GetAutoTuneResponse>(v1::GetAutoTuneRequest()));
  if (!now.has_tune() || now.tune().state() >= v1::AutoTune::STATE_DONE) {
    return print("No auto-tune is running.\n");
  }
  SMGATE_TRY(follow_tune(admin, now.tune(), [] { return true; }));
  return print("The auto-tune has stopped.\n");
}

}  // namespace smgate::tools
