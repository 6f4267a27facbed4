#include "gateway/audit/audit_csv.h"

#include <google/protobuf/util/time_util.h>

#include <array>

#include "base/search.h"

namespace smgate::gateway {
namespace {

/// East Asian spreadsheets take the full-width signs too. A leading apostrophe is listed so that
/// removing one always gives the text back.
bool needs_apostrophe(std::string_view text) {
  constexpr std::array kSigns{"=", "+", "-", "@", "\t", "\r", "\n", "'", "＝", "＋", "－", "＠"};
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::ranges::any_of(kSigns, [&](const char* sign) { return text.starts_with(sign); });
}

std::string csv_cell(std::string_view text) {
  std::string cell = needs_apostrophe(text) ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace

std::string audit_csv_heading() {
  return "\uFEFFsequence,time,actor_kind,actor,source,action,tenant,detail,outcome,count,mac\r\n";
}

std::string audit_csv_row(const v1::AuditEntry& entry) {
  using google::protobuf::util::TimeUtil;
  std::string time;
  std::string kind;
  if (!entry.mac().empty()) {
    time = TimeUtil::ToString(TimeUtil::MillisecondsToTimestamp(entry.time_ms()));
    kind = v1::ActorKind_Name(entry.actor_kind());
    kind.erase(0, kind.rfind('_') + 1);
    std::ranges::transform(kind, kind.begin(), lower_case);
  }
  std::string row = std::to_string(entry.sequence()) + ',' + time + ',' + kind + ',';
  for (const std::string* text : {&entry.actor(), &entry.source(), &entry.action(), &entry.tenant(),
                                  &entry.detail(), &entry.outcome()}) {
    row += csv_cell(*text) + ',';
  }
  return row + std::to_string(entry.count()) + ',' + entry.mac() + "\r\n";
}

}  // namespace smgate::gateway
