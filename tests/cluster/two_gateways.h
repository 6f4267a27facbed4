#pragma once

#include "gateway/store/kvrocks/kvrocks_store.h"
#include "tests/cluster/tapped_store.h"
#include "tests/gateway/relay/office.h"
#include "tests/support/eventually.h"
#include "tests/support/kvrocks_cluster.h"

namespace smgate::test {

/// Repeats a step until it does not throw, for where a slow machine may run into a short timeout.
inline bool eventually_passes(const std::function<void()>& step) {
  return eventually([&] {
    try {
      step();
    } catch (const std::exception&) {
      return false;
    }
    return true;
  });
}

/// Two cores in this process, over one real Kvrocks. The rig's calls go to gateway A, and after
/// `at(B)` to B. Both know of acme, ann and bo.
class TwoGateways : public Office {
 protected:
  enum Which : size_t { kA, kB };

  virtual KvrocksCluster::Shape shape() const { return {.replicas = 0, .sentinels = 0}; }
  virtual void configure() {}

  void SetUp() override {
    SMGATE_SKIP_WITHOUT_KVROCKS();
    core.reset();
    config.kvrocks = kvrocks.emplace(shape()).config();
    config.kvrocks.stale_after = 1h;
    config.kvrocks.timeout = 30s;
    configure();
    // At once, as a first start may well be.
    auto second = std::async(std::launch::async, [this] { return open_core(taps[kB]); });
    core = open_core(taps[kA]);
    other_ = second.get();
    add_tenant("acme");
    ann = add_phone("ann");
    bo = add_phone("bo");
    at(kB);
    must(must(services().tenants.fetch("acme"))->catch_up());
    at(kA);
  }

  ~TwoGateways() override {
    core.reset();
    other_.reset();
  }

  void at(Which which) {
    if (std::exchange(current_, which) != which) std::swap(core, other_);
  }
  gateway::Core& core_of(Which which) { return which == current_ ? *core : *other_; }

  /// From now on it learns of the other's work only by asking for itself.
  void deafen(Which which) {
    // Stopping waits for the news and the pulse in hand, which would make it catch up later.
    core_of(which).cluster().stop();
    taps[which].loses_news = taps[which].confirms_nothing = true;
    core_of(which).cluster().start();
  }

  std::unique_ptr<gateway::Core> open_core(Tap& tap) {
    auto store =
        std::make_unique<TappedStore>(must(gateway::open_kvrocks_store(config.kvrocks)), tap);
    return must(gateway::Core::open(config, engine, std::move(store), master_key,
                                    [this] { return now(); }));
  }

  std::optional<KvrocksCluster> kvrocks;
  std::array<Tap, 2> taps;

 private:
  Which current_ = kA;
  std::unique_ptr<gateway::Core> other_;
};

/// Runs once with B hearing news and having no pulse, and once the other way around.
class EitherWay : public TwoGateways, public testing::WithParamInterface<bool> {
 protected:
  /// Call it once B's streams are open.
  void take_one_way() { (GetParam() ? taps[kB].confirms_nothing : taps[kB].loses_news) = true; }
};

}  // namespace smgate::test
