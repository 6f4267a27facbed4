#include "gateway/admin/login_throttle.h"

#include <arpa/inet.h>

#include <algorithm>
#include <vector>

#include "base/reasons.h"

namespace smgate::gateway {
namespace {

struct Leniency {
  uint32_t free_failures;
  std::chrono::seconds longest_wait;
};
/// In the order of `keys_of`.
constexpr std::array kLeniencies{Leniency{5, std::chrono::minutes(15)},
                                 Leniency{20, std::chrono::minutes(15)},
                                 Leniency{50, std::chrono::minutes(1)}};
constexpr std::chrono::seconds kFirstWait{30};
constexpr std::chrono::hours kForgottenAfter{1};
constexpr size_t kMostRemembered = 4096;
constexpr size_t kThrottledNameBytes = 128;

/// One host has a whole IPv6 network to choose addresses from.
std::string network_of(const std::string& source) {
  std::array<char, sizeof(in6_addr)> address{};
  if (inet_pton(AF_INET6, source.c_str(), address.data()) != 1) return source;
  return {address.data(), address.size() / 2};
}

}  // namespace

Status LoginThrottle::admit(std::string_view name, const std::string& source) {
  const std::array keys = keys_of(name, source);
  const Time now = now_();
  std::chrono::milliseconds wait{};
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto found = failures_.find(keys[i]);
    if (found == failures_.end() || found->second.count < kLeniencies[i].free_failures) continue;
    Failures& failures = found->second;
    failures.last = std::min(failures.last, now);  // The clock may have been set back.
    const uint32_t doublings = std::min(failures.count - kLeniencies[i].free_failures, 10U);
    const auto penalty = std::min(kFirstWait * (1 << doublings), kLeniencies[i].longest_wait);
    wait = std::max(wait, failures.last + penalty - now);
  }
  if (wait.count() == 0) return {};
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(wait).count();
  return reason::kRateLimited(
      "Too many logins have failed; try again in " + std::to_string(seconds) + " s.", wait);
}

void LoginThrottle::fail(std::string_view name, const std::string& source) {
  const Time now = now_();
  const std::scoped_lock lock(mutex_);
  std::erase_if(failures_,
                [&](const auto& one) { return now - one.second.last > kForgottenAfter; });
  for (const Key& key : keys_of(name, source)) {
    if (failures_.size() >= kMostRemembered && !failures_.contains(key)) {
      // The least of them, so that trying other names does not clear a long record.
      failures_.erase(std::ranges::min_element(failures_, {}, [](const auto& one) {
        return std::pair(one.second.count, one.second.last);
      }));
    }
    Failures& failures = failures_[key];
    ++failures.count;
    failures.last = now;
  }
}

void LoginThrottle::succeed(std::string_view name, const std::string& source) {
  const std::scoped_lock lock(mutex_);
  failures_.erase(keys_of(name, source).front());
}

void LoginThrottle::pardon(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  std::vector<Key> pardoned;
  for (const auto& [key, failures] : failures_) {
    if (key.first != name) continue;
    pardoned.push_back(key);
    pardoned.emplace_back(std::nullopt, key.second);
  }
  for (const Key& key : pardoned) failures_.erase(key);
}

std::array<LoginThrottle::Key, 3> LoginThrottle::keys_of(std::string_view name,
                                                         const std::string& source) {
  const std::string who(name.substr(0, kThrottledNameBytes));
  const std::string where = network_of(source);
  return {Key{who, where}, Key{std::nullopt, where}, Key{who, std::nullopt}};
}

}  // namespace smgate::gateway
