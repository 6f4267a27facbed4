#include "tools/trial/demo.h"

#include <fmt/core.h>

#include <future>

#include "tools/io/input.h"
#include "tools/io/output.h"
#include "tools/io/progress.h"
#include "tools/trial/demo_tenant.h"
#include "tools/trial/showroom.h"

namespace smgate::tools {
namespace {

using Tenants = std::vector<std::unique_ptr<DemoTenant>>;

constexpr std::array kTenantNames{"acme", "globex", "北辰科技"};

std::vector<Bytes> chat_and_binary() {
  constexpr std::array kChat{
      "早上好！今天十点在三楼会议室开会。",
      "Good morning! The release is tagged and the notes are ready.",
      "合同已经盖章，扫描件下午发给你。",
      "Could you look at the second quarter's figures before lunch?",
      "收到 👍",
      "服务器今晚 23:00 维护，expected downtime is ten minutes.",
      "Thanks, see you on Monday.",
  };
  constexpr size_t kRounds = 16;
  std::vector<Bytes> payloads;
  for (size_t round = 0; round < kRounds; ++round) {
    payloads.insert(payloads.end(), kChat.begin(), kChat.end());
    payloads.push_back(random_bytes(size_t{2} << round));
  }
  return payloads;
}

Result<std::vector<Bytes>> read_payloads(const std::vector<std::string>& files) {
  if (files.empty()) return chat_and_binary();
  std::vector<Bytes> payloads;
  for (const std::string& file : files) {
    SMGATE_ASSIGN(payloads.emplace_back(), read_message(file, kLargestMessage));
  }
  return payloads;
}

Result<Tenants> set_up(const TestBed& bed) {
  const Progress progress("Creating tenants and enrolling devices");
  Tenants tenants;
  for (const char* name : kTenantNames) {
    SMGATE_ASSIGN(const v1::Credential backend, bed.add_tenant(name));
    SMGATE_ASSIGN(tenants.emplace_back(), DemoTenant::create(backend, bed.folder() / name));
  }
  return tenants;
}

Status exchange(const Tenants& tenants, const std::vector<Bytes>& payloads) {
  Progress progress("Sending, receiving and comparing",
                    tenants.size() * DemoTenant::messages_for(payloads.size()));
  std::vector<std::future<Status>> runs;
  for (const auto& tenant : tenants) {
    runs.push_back(std::async(std::launch::async, [&] { return tenant->exchange(payloads); }));
  }
  for (auto& run : runs) {
    while (run.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout) {
      size_t delivered = 0;
      for (const auto& tenant : tenants) delivered += tenant->delivered();
      progress.update(delivered);
    }
    SMGATE_TRY(run.get());
  }
  return {};
}

void describe_mail(Report& report, const Tenants& tenants, const Tally& tally) {
  size_t online = 0;
  size_t offline = 0;
  size_t direct = 0;
  for (const auto& tenant : tenants) {
    online += tenant->delivered_to("bob");
    offline += tenant->delivered_to("carol");
    direct += tenant->delivered_direct();
  }
  const size_t held = tally.delivered - online - offline;
  const auto of_sent = [&](size_t count) {
    return with_commas(count) + " of " + with_commas(tally.sent);
  };
  report.add_line("Delivered", of_sent(tally.delivered) + ", each compared with what was sent");
  report.add_line("", fmt::format("  {} to devices that were online, {} of them with SM2 alone",
                                  with_commas(online), direct));
  report.add_line("", "  " + with_commas(offline) + " to devices that came online later");
  report.add_line("",
                  "  " + with_commas(held) + " opened by the gateway, for users in its custody");
  report.add_line("Receipts", of_sent(tally.receipts) + ", each checked by its sender");
  report.add_field("delivered_online", online);
  report.add_field("delivered_offline", offline);
  report.add_field("delivered_gateway_custody", held);
  report.add_field("delivered_direct", direct);
  report.require(tally.repeated == 0, "some messages came twice");
}

void describe_defence(Report& report, const std::string& label, const std::string& kind,
                      const Defence& defence) {
  report.add_line(label, fmt::format("{} by the gateway ({}) and by the device ({})",
                                     defence.held ? "stopped" : "NOT STOPPED", defence.at_gateway,
                                     defence.at_device));
  report.add_field(kind + "_stopped", defence.held);
  report.require(defence.held, "a " + kind + " envelope was not stopped");
}

Result<Report> run(const TestBed& bed, const std::vector<Bytes>& payloads, size_t bytes,
                   bool own_files) {
  SMGATE_ASSIGN(const Tenants tenants, set_up(bed));
  SMGATE_ASSIGN(const auto before, bed.admin().stats());
  const Instant start = Instant::clock::now();
  SMGATE_TRY(exchange(tenants, payloads));
  SMGATE_ASSIGN(const Defences defences, tenants.front()->attack());
  const double seconds = seconds_between(start, Instant::clock::now());
  SMGATE_ASSIGN(const auto after, bed.admin().stats());

  Tally tally;
  for (const auto& tenant : tenants) tally += tenant->tally();
  Report report(tally, seconds, before, after);
  report.add_field("tenants", tenants.size());
  report.add_line(
      "Set up",
      fmt::format("{} tenants, {} devices enrolled over TLS, {} in gateway custody", tenants.size(),
                  tenants.size() * DemoTenant::kEnrolled, tenants.size() * DemoTenant::kHeld));
  const std::string what = own_files ? count_of(payloads.size(), "file")
                                     : with_commas(payloads.size()) + " chat lines and binaries";
  report.add_line("Sent", what + " (" + count_of(bytes, "byte") + "), to 4 users of each tenant");
  describe_mail(report, tenants, tally);
  describe_defence(report, "Tampered", "tampered", defences.tampered);
  describe_defence(report, "Forged", "forged", defences.forged);
  describe_defence(report, "Replayed", "replayed", defences.replayed);
  return report;
}

}  // namespace

Status demo(const DemoOptions& options) {
  SMGATE_ASSIGN(const std::vector<Bytes> payloads, read_payloads(options.files));
  size_t bytes = 0;
  size_t largest = 0;
  for (const Bytes& payload : payloads) {
    bytes += payload.size();
    largest = std::max(largest, payload.size());
  }
  SMGATE_ASSIGN(const auto bed, TestBed::start(options, largest));
  Result<Report> report = run(*bed, payloads, bytes, !options.files.empty());
  if (report && options.keep) return keep_showing(*bed, *report, options.json);
  // A gateway that has crashed explains any other failure.
  SMGATE_TRY(bed->finish());
  SMGATE_TRY(report);
  return report->publish(options.json);
}

}  // namespace smgate::tools
