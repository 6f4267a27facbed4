// Every device of a site coming back at the same moment, from one address, at the default limits.

#include <sys/resource.h>

#include <list>
#include <thread>

#include "tests/faults/machine.h"
#include "tests/faults/wire.h"
#include "tests/sdk/fixture.h"

namespace smgate::test {
namespace {

using namespace std::literals;

TEST(Crowd, ReconnectsAllAtOnceAfterACrashAndNoneIsTurnedAway) {
  const size_t size = number_from("SMGATE_CROWD", 50);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  Bots bots;
  const sdk::Backend backend(bots.credential);
  std::vector<sdk::Identity> identities;
  std::vector<v1::UserSpec> users;
  std::vector<sdk::Outgoing> messages;
  for (size_t i = 0; i < size; ++i) {
    identities.push_back(must(sdk::Identity::generate("acme", {std::to_string(i), "phone"})));
    users.push_back(identities.back().registration());
    messages.push_back({std::to_string(i), "welcome back"});
  }
  for (auto& user : backend.directory().put_users(users)) must(std::move(user));

  std::atomic<size_t> connected = 0;
  std::atomic<size_t> served = 0;
  const auto patience = 1min + size * 50ms;
  const auto await_all = [&](const std::atomic<size_t>& count, const char* what) {
    const auto start = std::chrono::steady_clock::now();
    const auto waited = [&] { return std::chrono::steady_clock::now() - start; };
    while (count < size && waited() < patience) std::this_thread::sleep_for(10ms);
    std::cout << count << what << " after " << waited() / 1ms << " ms\n" << std::flush;
    return count == size;
  };
  const auto read = [&](const std::stop_token& stop, const sdk::Identity& identity) {
    sdk::Feed feed({bots.credential.contact(), identity, {.patience = patience}}, {}, stop);
    for (bool is_new = true, unserved = true; !stop.stop_requested();) {
      const Result<v1::SubscribeResponse> response = feed.next();
      ASSERT_TRUE(succeeded(response));
      if (response->caught_up() && std::exchange(is_new, false)) ++connected;
      if (!response->deliveries().empty() && std::exchange(unserved, false)) ++served;
    }
  };
  std::list<std::jthread> devices;
  for (const sdk::Identity& identity : identities) devices.emplace_back(read, std::cref(identity));
  ASSERT_TRUE(await_all(connected, " connected"));

  bots.gateway.kill();
  bots.gateway.restart();
  for (auto& sent :
       sdk::Backend(bots.credential, {.patience = patience}).send({"ann", "bot"}, messages)) {
    must(std::move(sent));
  }
  EXPECT_TRUE(await_all(served, " reconnected and served"));
  const v1::GetStatsResponse stats = must(bots.gateway.admin().stats());
  std::cout << "The gateway's peak was " << (stats.peak_rss_bytes() >> 20) << " MiB\n";
  for (const auto& [fault, count] : stats.faults()) ADD_FAILURE() << fault << ": " << count;
  for (std::jthread& device : devices) device.request_stop();
}

}  // namespace
}  // namespace smgate::test
