#include "tools/trial/load.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tools/io/output.h"
#include "tools/trial/load_run.h"

namespace smgate::tools {
namespace {

constexpr size_t kDefaultDeliveries = 200'000;
constexpr size_t kDefaultBytes = size_t{256} << 20;
constexpr size_t kDefaultSecondsAtFixedRate = 10;
/// Each device costs the generator two threads.
constexpr size_t kMostDeviceStreams = 10'000;

size_t default_messages(const LoadOptions& options) {
  const size_t most = options.messages_within(kDefaultDeliveries, kDefaultBytes);
  return options.rate > 0 ? std::min(most, options.rate * kDefaultSecondsAtFixedRate) : most;
}

/// Every message is held as sent and as each device got it, until the comparison at the end.
Status check_memory(const LoadOptions& options) {
  constexpr size_t kOverheadBytes = 1300;
  const size_t needed = options.messages * (1 + options.legs()) * (options.size + kOverheadBytes);
  const auto installed = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (needed <= installed / 4 * 3) return {};
  return reason::kTooLarge(fmt::format(
      "{} messages of {} bytes need about {} MiB, and this machine has {} MiB; lower --messages.",
      with_commas(options.messages), with_commas(options.size), with_commas(needed >> 20),
      with_commas(installed >> 20)));
}

/// A gateway that the generator starts inherits the higher limit.
Status allow_connections(size_t count) {
  constexpr size_t kSpareFiles = 256;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  const size_t most =
      std::min(kMostDeviceStreams, files.rlim_max - std::min(files.rlim_max, kSpareFiles));
  if (count <= most) return {};
  return reason::kTooLarge(fmt::format("{} connections are too many; {} is the most here.",
                                       with_commas(count), with_commas(most)));
}

void describe(Report& report, const LoadOptions& options, const LoadRun& run) {
  const Tally& tally = run.tally;
  report.add_line(
      "Workload",
      fmt::format("{} of {}, {}, {}, {} custody", count_of(tally.sent + run.refused, "message"),
                  count_of(options.size, "byte"), count_of(options.users, "user"),
                  count_of(options.tenants, "tenant"), options.custody));
  if (options.enrolled > options.users) {
    report.add_line("Enrolled", count_of(options.enrolled, "user"));
  }
  if (options.group_size > 0) report.add_line("Groups", count_of(options.group_size, "member"));
  report.add_line("Sending", fmt::format("{}, on a connection for each {}",
                                         options.rate > 0 ? with_commas(options.rate) + " a second"
                                                          : "as fast as the gateway takes them",
                                         options.stream_per_device ? "device" : "tenant"));
  if (options.backlog) {
    report.add_line("Backlog",
                    fmt::format("accepted in {:.2f} s, and then read in {:.2f} s",
                                run.accepting_seconds, run.seconds - run.accepting_seconds));
    report.add_field("accepting_seconds", run.accepting_seconds);
  }
  report.add_line("Delivered", fmt::format("{} of {} accepted, each compared; {} receipts checked",
                                           with_commas(tally.delivered), with_commas(tally.sent),
                                           with_commas(tally.receipts * options.legs())));
  report.add_field("custody", options.custody);
  report.add_field("tenants", options.tenants);
  report.add_field("users", options.users);
  report.add_field("enrolled", options.enrolled);
  report.add_field("group_size", options.group_size);
  report.add_field("size", options.size);
  report.add_field("rate", options.rate);
  report.add_field("stream_per_device", options.stream_per_device);
  report.add_field("backlog", options.backlog);
}

Result<Report> run(const engine::Engine& engine, const TestBed& bed, const LoadOptions& options) {
  SMGATE_ASSIGN(const Population population, populate(engine, bed, options));
  const auto way = options.seconds > 0 ? run_steadily : run_sealed_ahead;
  SMGATE_ASSIGN(LoadRun timed, way({engine, population, options}, bed.admin()));
  const auto [wrong, repeated, out_of_order] = timed.anomalies;
  timed.tally.wrong += wrong;
  timed.tally.repeated += repeated;

  Report report(timed.tally, timed.seconds, timed.before, timed.after);
  report.add_field("refused", timed.refused);
  report.add_field("out_of_order", out_of_order);
  report.require(timed.refused == 0, with_commas(timed.refused) + " messages were refused");
  report.require(out_of_order == 0, with_commas(out_of_order) + " messages came out of order");
  if (!timed.first_failure) {
    const Error& error = timed.first_failure.error();
    report.require(false, "the first error was " + error.reason + " (" + error.message + ")");
  }
  describe(report, options, timed);
  return report;
}

}  // namespace

Status load(LoadOptions options) {
  options.users =
      std::max(options.users, std::max<size_t>(2, options.group_size) * options.tenants);
  options.enrolled = std::max(options.enrolled, options.users);
  if (options.messages == 0) options.messages = default_messages(options);
  SMGATE_TRY(check_memory(options));
  SMGATE_TRY(allow_connections(options.stream_per_device ? options.users : options.tenants));
  SMGATE_ASSIGN(const engine::Engine engine, engine::Engine::create());
  SMGATE_ASSIGN(const auto bed, TestBed::start(options, options.size));
  Result<Report> report = run(engine, *bed, options);
  SMGATE_TRY(bed->finish());
  SMGATE_TRY(report);
  return report->publish(options.json);
}

}  // namespace smgate::tools
