#include "gateway/audit/audit_desk.h"

#include <charconv>

#include "base/search.h"
#include "gateway/audit/audit_csv.h"

namespace smgate::gateway {
namespace {

constexpr uint64_t kAuditBlock = 128;
constexpr uint64_t kMostSearched = 50'000;
constexpr size_t kAuditPageBytes = size_t{1} << 20;

bool passes(const v1::AuditEntry& entry, const v1::AuditFilter& filter) {
  if (entry.mac().empty()) return true;  // It might have.
  const auto equals = [](const std::string& value, const std::string& wanted) {
    return wanted.empty() || value == wanted;
  };
  const std::array texts{&entry.actor(),  &entry.source(), &entry.action(),
                         &entry.tenant(), &entry.detail(), &entry.outcome()};
  return entry.time_ms() >= filter.from_ms() &&
         (filter.until_ms() == 0 || entry.time_ms() < filter.until_ms()) &&
         equals(entry.actor(), filter.actor()) && equals(entry.action(), filter.action()) &&
         equals(entry.tenant(), filter.tenant()) &&
         (!filter.failed_only() || entry.outcome() != kOutcomeOk) &&
         std::ranges::any_of(texts,
                             [&](const auto* text) { return mentions(*text, filter.search()); });
}

/// A page token is the sequence to go on from.
Result<uint64_t> resume_at(const std::string& token, uint64_t otherwise) {
  if (token.empty()) return otherwise;
  uint64_t sequence = 0;
  const char* const end = token.data() + token.size();
  const auto [stop, error] = std::from_chars(token.data(), end, sequence);
  if (error == std::errc() && stop == end && sequence != 0) return sequence;
  return reason::kBadRequest("The page token is not one that the gateway gave.");
}

}  // namespace

Result<v1::ListAuditResponse> AuditDesk::list(const v1::ListAuditRequest& request) const {
  SMGATE_ASSIGN(const v1::AuditAnchor last, head());
  SMGATE_ASSIGN(uint64_t next, resume_at(request.page_token(), last.sequence()));
  next = std::min(next, last.sequence());
  const uint64_t floor = next - std::min(next, kMostSearched);
  const auto size =
      static_cast<int>(request.page_size() == 0 ? 100 : std::min(request.page_size(), 500U));

  v1::ListAuditResponse response;
  size_t bytes = 0;
  for (bool full = false; next > floor && !full;) {
    const uint64_t count = std::min(next - floor, kAuditBlock);
    SMGATE_ASSIGN(auto block, log_.read(next - count + 1, count));
    for (auto entry = block.rbegin(); entry != block.rend(); ++entry, --next) {
      if (!passes(*entry, request.filter())) continue;
      full = response.entries_size() == size || bytes >= kAuditPageBytes;
      if (full) break;
      bytes += entry->ByteSizeLong();
      *response.add_entries() = std::move(*entry);
    }
  }
  if (next != 0) response.set_next_page_token(std::to_string(next));
  return response;
}

Result<v1::ExportAuditResponse> AuditDesk::export_csv(const v1::ExportAuditRequest& request) const {
  SMGATE_ASSIGN(const v1::AuditAnchor last, head());
  SMGATE_ASSIGN(uint64_t next, resume_at(request.page_token(), 1));
  next = std::min(next, last.sequence() + 1);
  const uint64_t end = std::min(last.sequence() + 1, next + kMostSearched);

  v1::ExportAuditResponse response;
  std::string& csv = *response.mutable_csv();
  if (request.page_token().empty()) csv = audit_csv_heading();
  while (next < end && csv.size() < kAuditPageBytes) {
    SMGATE_ASSIGN(const auto block, log_.read(next, std::min(end - next, kAuditBlock)));
    for (auto entry = block.begin(); entry != block.end() && csv.size() < kAuditPageBytes;
         ++entry, ++next) {
      if (passes(*entry, request.filter())) csv += audit_csv_row(*entry);
    }
  }
  if (next <= last.sequence()) response.set_next_page_token(std::to_string(next));
  return response;
}

Result<v1::VerifyAuditResponse> AuditDesk::verify(const v1::VerifyAuditRequest& request,
                                                  const std::stop_token& stop) const {
  v1::VerifyAuditResponse response;
  SMGATE_ASSIGN(*response.mutable_head(), head());
  const uint64_t length = response.head().sequence();
  const v1::AuditAnchor& anchor = request.anchor();
  if ((anchor.sequence() == 0) != anchor.mac().empty()) {
    return reason::kBadRequest("An anchor needs both a sequence and a MAC.");
  }
  const auto fault = [&](uint64_t sequence, const std::string& problem) {
    response.set_broken(response.broken() + 1);
    if (response.broken() > 1) return;
    response.set_first_broken_sequence(sequence);
    response.set_problem("Entry " + std::to_string(sequence) + " " + problem);
  };

  std::string previous;
  for (uint64_t sequence = 1; sequence <= length;) {
    if (stop.stop_requested()) return reason::kShuttingDown("The gateway is shutting down.");
    SMGATE_ASSIGN(const auto block,
                  log_.read(sequence, std::min(length - sequence + 1, kAuditBlock)));
    for (const v1::AuditEntry& entry : block) {
      const bool follows_a_gap = sequence > 1 && previous.empty();
      if (entry.mac().empty()) {
        fault(sequence, "is missing or damaged.");
      } else if (!follows_a_gap && entry.mac() != log_.mac_of(previous, entry)) {
        fault(sequence, "has been changed, or does not follow the one before it.");
      } else if (sequence == anchor.sequence() && entry.mac() != anchor.mac()) {
        fault(sequence, "is not the one that the anchor names: the log has been rewritten.");
      } else if (sequence == length && entry.mac() != response.head().mac()) {
        fault(sequence, "is not the one that the log's head names.");
      }
      previous = entry.mac();
      ++sequence;
    }
  }

  // The head is read afterwards, so that an entry which was appended meanwhile is within it.
  SMGATE_ASSIGN(const auto beyond, log_.read(length + 1, 1));
  SMGATE_ASSIGN(const v1::AuditAnchor now, log_.head());
  if (!beyond.front().mac().empty() && now.sequence() == length) {
    fault(length + 1, "lies beyond the log's head, which has been put back.");
  }
  if (anchor.sequence() > length) {
    fault(length + 1, "is missing: the log once had " + std::to_string(anchor.sequence()) + ".");
  }
  response.set_intact(response.broken() == 0);
  return response;
}

Result<v1::AuditAnchor> AuditDesk::head() const {
  strangers_.flush();
  return log_.head();
}

}  // namespace smgate::gateway
