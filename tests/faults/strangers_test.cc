// Clients that send too much, too often, rubbish, or nothing.

#include <list>
#include <thread>

#include "smgate/v1/attachment.pb.h"
#include "smgate/v1/crypto.pb.h"
#include "smgate/v1/login.pb.h"
#include "tests/faults/loopback_socket.h"
#include "tests/faults/machine.h"
#include "tests/faults/wire.h"
#include "tests/support/eventually.h"

namespace smgate::test {
namespace {

using namespace std::literals;

constexpr size_t kMebibyte = 1 << 20;

/// Items that have reached the engine, for submissions and for logins.
uint64_t crypto_items(const Bots& bots) {
  const v1::GetStatsResponse stats = must(bots.gateway.admin().stats());
  return stats.admission().items() + stats.logins().items();
}

/// Every method that takes a token.
std::vector<std::string> guarded_methods() {
  std::vector<std::string> methods;
  for (const auto* file :
       {v1::SubmitRequest::descriptor()->file(), v1::PutUsersRequest::descriptor()->file(),
        v1::PutChunksRequest::descriptor()->file(), v1::SignRequest::descriptor()->file()}) {
    const google::protobuf::ServiceDescriptor& service = *file->service(0);
    for (int i = 0; i < service.method_count(); ++i) {
      methods.push_back(service.name() + "/" + service.method(i)->name());
    }
  }
  return methods;
}

std::string outcome_of(const WireChannel& channel, const std::string& method,
                       const std::string& token, const Bytes& request, size_t times = 1) {
  WireCall call(channel, method, token);
  call.write(request, times);
  call.close();
  return call.outcome();
}

v1::LoginRequest some_hello() {
  v1::LoginRequest request;
  v1::Hello& hello = *request.mutable_hello();
  hello.set_tenant("acme");
  hello.mutable_device()->set_user("nobody");
  hello.mutable_device()->set_device("phone");
  hello.set_nonce(Bytes(32, 'n'));
  return request;
}

TEST(Strangers, AreRefusedByTheirHeadersBeforeAnyRequestIsRead) {
  const Bots bots;
  const WireChannel channel = dial(bots.gateway);
  const std::vector<std::string> methods = guarded_methods();
  EXPECT_GT(methods.size(), 30U);
  for (const std::string& method : methods) {
    EXPECT_EQ(WireCall(channel, method, "smg_00").outcome(), "BAD_TOKEN") << method;
  }
}

TEST(Strangers, MalformedAndOversizedRequestsAreRefusedByNameBeforeAnyCryptography) {
  const Bots bots;
  const std::string token =
      bots.gateway
          .add_backend("acme",
                       {{v1::SCOPE_DIRECTORY, v1::SCOPE_SUBMIT, v1::SCOPE_READ, v1::SCOPE_CRYPTO}})
          .token();
  const WireChannel channel = dial(bots.gateway);
  for (const std::string& method : guarded_methods()) {
    EXPECT_EQ(outcome_of(channel, method, token, "\xff\xff"), "BAD_REQUEST") << method;
  }
  for (const char* method : {"RelayService/Submit", "RelayService/WatchMail", "CryptoService/Sign",
                             "DirectoryService/PutUsers", "AttachmentService/PutChunks"}) {
    EXPECT_EQ(outcome_of(channel, method, token, Bytes(kMebibyte + 1, '\xff'), 8), "TOO_LARGE")
        << method;
  }
  EXPECT_EQ(outcome_of(channel, "LoginService/Login", "", "\xff\xff"), "BAD_REQUEST");
  EXPECT_EQ(outcome_of(channel, "LoginService/Login", "", Bytes(4097, '\xff')), "TOO_LARGE");
  EXPECT_EQ(bots.submit(1, 1025), "TOO_LARGE");
  EXPECT_EQ(crypto_items(bots), 0U);

  EXPECT_EQ(bots.submit(1, 3), "accepted");
  EXPECT_EQ(crypto_items(bots), 3U);
}

TEST(Strangers, WhoSendWithoutEndAreCutOffUnderTheMemoryCap) {
  const Machine machine;
  // With a small cache little of the heap is faulted in ahead, which would hide some growth.
  const Bots bots("[limits]\nstranger_buffer_bytes = '8 MiB'\n[store]\ncache_bytes = '8 MiB'\n");
  const auto peak = [&] { return must(bots.gateway.admin().stats()).peak_rss_bytes(); };
  ASSERT_EQ(bots.submit(0), "accepted");
  const uint64_t before = peak();

  for (size_t round = 0; round < soak_factor(); ++round) {
    std::list<std::jthread> floods;
    for (const char* method : {"LoginService/Login", "LoginService/Login",
                               "/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Check"}) {
      floods.emplace_back([&, method] {
        const std::string outcome =
            outcome_of(dial(bots.gateway), method, "", Bytes(kMebibyte, '\0'), 512);
        EXPECT_TRUE(outcome == "code 14" || outcome == "LOGIN_TIMED_OUT") << outcome;
      });
    }
  }
  // gRPC would inflate this without regard to any limit.
  WireCall bomb(dial(bots.gateway), "LoginService/Login", "", GRPC_COMPRESS_GZIP);
  bomb.write(Bytes(kMebibyte, '\0'), 16);
  EXPECT_EQ(bomb.outcome(), "code 12");

  std::cout << "The peak grew by " << (peak() - before) / kMebibyte << " MiB\n";
  EXPECT_LT(peak() - before, 256 * kMebibyte) << "2 GiB were on offer";
  EXPECT_GE(count_of(bots.gateway, "stranger_dropped"), 1U);
  EXPECT_EQ(crypto_items(bots), 1U);
  EXPECT_EQ(bots.submit(1), "accepted");
}

TEST(Strangers, WhoStallAreClosedWhileAnIdleReaderStays) {
  const Bots bots("[limits]\nstranger_timeout = '2 s'\n");
  int breaks = 0;
  sdk::Feed reader(sdk::Connection(bots.credential, {.on_retry = [&](const Error&) { ++breaks; }}));
  ASSERT_TRUE(must(reader.next()).caught_up());
  breaks = 0;

  const LoopbackSocket before_tls(bots.gateway.address());
  const WireChannel after_tls = dial(bots.gateway);
  ASSERT_TRUE(after_tls->WaitForConnected(std::chrono::system_clock::now() + 1min));
  EXPECT_TRUE(
      after_tls->WaitForStateChange(GRPC_CHANNEL_READY, std::chrono::system_clock::now() + 1min));
  EXPECT_TRUE(eventually([&] { return before_tls.is_closed(); }));

  must(sdk::Backend(bots.credential).send({"ann", "bot"}, sdk::Outgoing{"bo", "1"}));
  EXPECT_EQ(must(reader.next()).deliveries_size(), 1);
  EXPECT_EQ(breaks, 0);
}

TEST(Strangers, MakeWayForNewcomersAndNeverPushOutTheKnown) {
  const Bots bots("[limits]\nmax_connections = 8\nstranger_timeout = '1 h'\n");
  WireCall reader(dial(bots.gateway), "RelayService/Subscribe", bots.credential.token());
  v1::SubscribeRequest start;
  start.mutable_start();
  v1::SubscribeResponse response;
  ASSERT_TRUE(reader.write(start) && reader.read(response));

  std::list<LoopbackSocket> crowd;
  for (size_t i = 0; i < 100; ++i) crowd.emplace_back(bots.gateway.address());
  EXPECT_TRUE(eventually([&] { return count_of(bots.gateway, "connections_full") >= 100 - 7; }));
  EXPECT_TRUE(
      eventually([&] { return std::ranges::count_if(crowd, &LoopbackSocket::is_closed) >= 93; }));

  EXPECT_EQ(bots.submit(1), "accepted");
  ASSERT_TRUE(reader.read(response));
  EXPECT_EQ(response.deliveries_size(), 1);
  reader.close();
  EXPECT_EQ(reader.outcome(), "OK");
}

TEST(Strangers, LoginsAndSubmissionsOverTheirRatesAreRefusedBeforeAnyCryptography) {
  const Machine machine;
  const Bots bots("[limits]\nlogins_per_second = 2\nmessages_per_second = 10\n");
  const Time start = system_time();
  machine.set_clock(start);
  const WireChannel channel = dial(bots.gateway);
  const auto log_in = [&] {
    return outcome_of(channel, "LoginService/Login", "", some_hello().SerializeAsString());
  };
  constexpr uint64_t kBurst = 2 * 15 + 1;
  for (uint64_t i = 0; i < kBurst; ++i) ASSERT_EQ(log_in(), "BAD_REQUEST") << "it has no proof";
  ASSERT_EQ(bots.submit(0, 100), "accepted");
  ASSERT_EQ(crypto_items(bots), kBurst + 100);

  for (size_t i = 0; i < 20 * soak_factor(); ++i) {
    EXPECT_EQ(log_in(), "RATE_LIMITED");
    EXPECT_EQ(bots.submit(100, 100), "RATE_LIMITED");
  }
  EXPECT_EQ(crypto_items(bots), kBurst + 100);

  machine.set_clock(start + 1min);
  EXPECT_EQ(log_in(), "BAD_REQUEST");
  EXPECT_EQ(bots.submit(100, 100), "accepted");
}

TEST(Quotas, BoundTheMemoryOfCallsThatWaitForTheDisk) {
  const Machine machine;
  const Bots bots("[limits]\ntenant_buffer_bytes = '64 KiB'\n");
  const WireChannel channel = dial(bots.gateway);
  const auto look_up = [&] {
    return outcome_of(channel, "DirectoryService/LookUpUsers", bots.credential.token(), "");
  };
  v1::PutUsersRequest large;
  for (int i = 0; i < 1000; ++i) large.add_users()->set_id(std::to_string(i));

  machine->syncs = Switches::kHang;
  WireCall waiting(channel, "DirectoryService/PutUsers", bots.credential.token());
  waiting.write(large);
  EXPECT_TRUE(eventually([&] { return look_up() == "OVERLOADED"; }));
  machine->syncs = Switches::kWork;
  EXPECT_EQ(waiting.outcome(), "OK");
  EXPECT_TRUE(eventually([&] { return look_up() == "OK"; }));
}

TEST(Quotas, BoundATenantsUsersAndGroups) {
  const Bots bots("[limits]\nmax_users = 3\nmax_groups = 2\n");
  const sdk::Directory directory = sdk::Backend(bots.credential).directory();
  std::vector<v1::UserSpec> users(3);
  std::vector<v1::Group> groups(3);
  for (size_t i = 0; i < 3; ++i) {
    users[i].set_id(std::array{"cy", "di", "ann"}[i]);
    groups[i].set_id("group" + std::to_string(i));
  }
  const auto put = directory.put_users(users);
  EXPECT_TRUE(succeeded(put[0]));
  EXPECT_TRUE(failed_with(put[1], reason::kQuotaExceeded));
  EXPECT_TRUE(succeeded(put[2]));
  EXPECT_TRUE(failed_with(directory.add_held_device({"ed", "bot"}), reason::kQuotaExceeded));
  EXPECT_TRUE(succeeded(directory.add_held_device({"cy", "bot"})));

  const auto made = directory.put_groups(groups);
  EXPECT_TRUE(made[0] && made[1]);
  EXPECT_TRUE(failed_with(made[2], reason::kQuotaExceeded));
  EXPECT_TRUE(succeeded(directory.put_group("group0", {"ann"})));
  must(directory.delete_groups(std::vector<std::string>{"group1"}).at(0));
  EXPECT_TRUE(succeeded(directory.put_group("group2", {})));
}

TEST(Drain, DoesNotWaitForIdleConnections) {
  Bots bots("[server]\ndrain_timeout = '50 s'\n");
  const sdk::Connection backend(bots.credential);
  const sdk::Operator admin = bots.gateway.admin();
  must(backend.limits());
  must(admin.stats());
  const LoopbackSocket stranger(bots.gateway.address());

  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(bots.gateway.terminate(), 0);
  EXPECT_LT(std::chrono::steady_clock::now() - start, 19s) << "gRPC alone waits 20 s for a ping";
}

}  // namespace
}  // namespace smgate::test
