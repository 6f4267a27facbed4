// `smgate audit`.

#include <fmt/format.h>

#include <charconv>

#include "smgate/v1/access.pb.h"
#include "tools/cli/access.h"
#include "tools/cli/account.h"
#include "tools/io/output.h"
#include "tools/io/progress.h"

namespace smgate::tools {
namespace {

v1::AuditFilter audit_filter_in(const AuditArguments& arguments) {
  v1::AuditFilter filter;
  filter.set_actor(arguments.actor);
  filter.set_action(arguments.action);
  filter.set_tenant(arguments.admin.tenant);
  filter.set_search(arguments.search);
  filter.set_failed_only(arguments.failed);
  if (arguments.since_seconds != 0) {
    filter.set_from_ms(to_unix_ms(system_time() - std::chrono::seconds(arguments.since_seconds)));
  }
  return filter;
}

std::string actor_of(const v1::AuditEntry& entry) {
  switch (entry.actor_kind()) {
    case v1::ACTOR_KIND_OPERATOR:
      return "(operator)";
    case v1::ACTOR_KIND_GATEWAY:
      return "(gateway)";
    case v1::ACTOR_KIND_STRANGER:
      return entry.actor().empty() ? "(stranger)" : "(stranger as " + entry.actor() + ")";
    default:
      return entry.actor();
  }
}

/// Enough to tell entries apart on one line. --json has it all.
std::string start_of_detail(const std::string& detail) {
  size_t size = 100;
  if (detail.size() <= size) return detail;
  while ((static_cast<uint8_t>(detail[size]) >> 6) == 2) --size;  // Within a character.
  return detail.substr(0, size) + "...";
}

Result<v1::AuditAnchor> parse_anchor(const std::string& text) {
  uint64_t sequence = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), sequence);
  if (error != std::errc() || *end != ':' || std::string_view(end + 1).size() != 64) {
    return reason::kBadRequest("An anchor is SEQUENCE:MAC, as `smgate audit verify` prints it.");
  }
  v1::AuditAnchor anchor;
  anchor.set_sequence(sequence);
  anchor.set_mac(end + 1);
  return anchor;
}

}  // namespace

Status list_audit(const AuditArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  v1::ListAuditRequest request;
  *request.mutable_filter() = audit_filter_in(arguments);
  std::vector<v1::AuditEntry> entries;
  do {
    request.set_page_size(arguments.limit - static_cast<uint32_t>(entries.size()));
    SMGATE_ASSIGN(const auto page, admin.call<v1::ListAuditResponse>(request));
    entries.insert(entries.end(), page.entries().begin(), page.entries().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty() && entries.size() < arguments.limit);
  if (arguments.admin.json) return print_json_array(entries);

  std::vector<std::vector<std::string>> rows{
      {"N", "TIME", "WHO", "FROM", "ACTION", "TENANT", "OUTCOME", "DETAIL"}};
  for (const v1::AuditEntry& entry : entries) {
    rows.push_back({std::to_string(entry.sequence()),
                    entry.mac().empty() ? "" : to_text(from_unix_ms(entry.time_ms())),
                    actor_of(entry), entry.source(), entry.action(), entry.tenant(),
                    entry.outcome() + (entry.count() > 1 ? fmt::format(" x{}", entry.count()) : ""),
                    start_of_detail(entry.detail())});
  }
  return print_table(rows);
}

Status export_audit(const AuditArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  v1::ExportAuditRequest request;
  *request.mutable_filter() = audit_filter_in(arguments);
  do {
    SMGATE_ASSIGN(const auto part, admin.call<v1::ExportAuditResponse>(request));
    SMGATE_TRY(print(part.csv()));
    request.set_page_token(part.next_page_token());
  } while (!request.page_token().empty());
  return {};
}

Status verify_audit(const AuditArguments& arguments) {
  v1::VerifyAuditRequest request;
  if (!arguments.anchor.empty()) {
    SMGATE_ASSIGN(*request.mutable_anchor(), parse_anchor(arguments.anchor));
  }
  SMGATE_ASSIGN(const sdk::Operator admin, as_operator(arguments.admin));
  const auto check = [&] {
    const Progress progress("Checking the chain");
    return admin.call<v1::VerifyAuditResponse>(request, std::chrono::hours(1));
  };
  SMGATE_ASSIGN(const v1::VerifyAuditResponse result, check());
  if (arguments.admin.json) SMGATE_TRY(print(to_json(result) + '\n'));
  if (!result.intact()) {
    return reason::kDamaged(fmt::format("The audit log has {}. {}",
                                        count_of(result.broken(), "fault"), result.problem()));
  }
  if (arguments.admin.json) return {};
  const v1::AuditAnchor& head = result.head();
  if (head.sequence() == 0) return print("The audit log is empty.\n");
  return print(
      fmt::format("The audit log is intact, up to entry {}. Keep this elsewhere, for the next "
                  "--anchor:\n{}:{}\n",
                  with_commas(head.sequence()), head.sequence(), head.mac()));
}

}  // namespace smgate::tools
