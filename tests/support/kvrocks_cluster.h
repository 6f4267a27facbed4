#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "gateway/store/kvrocks/connection.h"
#include "tests/support/scratch_dir.h"
#include "tools/process/child_process.h"
#include "tools/process/reserved_port.h"

namespace smgate::test {

/// Real Kvrocks servers and Sentinels on free loopback ports, with the settings of
/// configs/cluster/. They end with this object, or with the thread that started them. What fails,
/// throws.
class KvrocksCluster {
 public:
  struct Shape {
    size_t groups = 1;  ///< Named "g0", "g1" and so on.
    size_t replicas = 2;
    size_t sentinels = 3;
    std::string password{};
    std::string kvrocks_settings{};  ///< Lines that override the example's.
    std::string sentinel_settings{};
  };

  class Server {
   public:
    Server(std::filesystem::path folder, std::filesystem::path program, std::string password);

    const gateway::Endpoint& address() const { return address_; }

    /// On the same port, with the settings and the data that it had. Returns once it answers.
    void start();
    void kill() { process_.reset(); }
    /// Returns once it has stopped.
    void pause() const;
    void resume() const;
    /// Both must have been killed.
    void take_data_of(const Server& other) const;

    Result<gateway::kvrocks::Reply> ask(const gateway::kvrocks::Command& command) const;

   private:
    friend KvrocksCluster;

    std::filesystem::path folder_;
    std::filesystem::path program_;
    std::string password_;
    tools::ReservedPort port_;
    gateway::Endpoint address_{"127.0.0.1", port_.number()};
    std::unique_ptr<tools::ChildProcess> process_;
  };

  /// Why a test that needs these programs must be skipped, or empty. With SMGATE_REQUIRE_KVROCKS
  /// set it is always empty, and such a test fails instead.
  static std::string missing();

  /// Returns once every replica follows its primary, and every Sentinel knows all the others.
  explicit KvrocksCluster(Shape shape);

  /// For a gateway. It asks for one replica, if there are any.
  gateway::Config::Kvrocks config() const;
  /// The same as text: the [store] and [kvrocks] sections, in that order.
  std::string toml() const;

  /// Server 0 is the group's first primary.
  Server& server(size_t index, size_t group = 0) { return servers_[group * size() + index]; }
  Server& sentinel(size_t index) { return sentinels_[index]; }
  /// The one that the first Sentinel to answer names, dead or alive.
  Server& primary(size_t group = 0);
  /// Waits until so many replicas have all that the primary has, and the Sentinels know of them.
  void await_replicas(size_t count, size_t group = 0);

 private:
  size_t size() const { return 1 + shape_.replicas; }
  void start_server(size_t index, size_t group);
  void start_sentinel();
  bool sentinels_know(size_t replicas, size_t group);

  Shape shape_;
  ScratchDir scratch_;
  std::deque<Server> servers_;
  std::deque<Server> sentinels_;
};

}  // namespace smgate::test

/// Goes first in a test's body, or in its fixture's SetUp.
#define SMGATE_SKIP_WITHOUT_KVROCKS()                                                          \
  if (const std::string missing = ::smgate::test::KvrocksCluster::missing(); !missing.empty()) \
  GTEST_SKIP() << missing
