#pragma once

#include <atomic>
#include <future>
#include <mutex>

#include "base/reasons.h"
#include "gateway/store/store.h"

namespace smgate::test {

/// What a test may do to one gateway's line to a real shared store, and see of it.
struct Tap {
  std::atomic<bool> loses_news = false;
  std::atomic<bool> confirms_nothing = false;  ///< So there is no pulse, and no stream can open.
  /// The next commit is made, and its answer goes to `held_answer`.
  std::atomic<bool> holds_next_answer = false;
  std::promise<Completion<gateway::MailResult>> held_answer;
  std::atomic<size_t> mail_reads = 0;

  std::mutex mutex;  ///< Guards `broadcast`.
  Bytes broadcast;
};

class TappedStore final : public gateway::Store, gateway::Peers, gateway::MailStore {
 public:
  using TenantId = gateway::TenantId;

  TappedStore(std::unique_ptr<gateway::Store> real, Tap& tap) : real_(std::move(real)), tap_(tap) {}

  gateway::MailStore& mail() override { return *this; }
  gateway::Peers* peers() override { return this; }
  gateway::RecordStore& records() override { return real_->records(); }
  gateway::BlobStore& blobs() override { return real_->blobs(); }
  Status reclaim(const std::stop_token& stop) override { return real_->reclaim(stop); }
  Status erase(TenantId tenant) override { return real_->erase(tenant); }
  uint64_t free_bytes() const override { return real_->free_bytes(); }
  Status health() const override { return real_->health(); }
  gateway::StoreState state() const override { return real_->state(); }

 private:
  Result<std::vector<gateway::Mark>> confirm(std::span<const TenantId> tenants) override {
    auto marks = real_->peers()->confirm(tenants);
    // Asked afterwards, so that none that was on its way shows what the test did next.
    if (tap_.confirms_nothing) return reason::kStoreFailed("The test has cut the line.");
    return marks;
  }
  void broadcast(TenantId tenant, Bytes message) override {
    {
      const std::scoped_lock lock(tap_.mutex);
      tap_.broadcast += message;
    }
    real_->peers()->broadcast(tenant, std::move(message));
  }
  void listen(Listener listener) override {
    if (!listener) return real_->peers()->listen(nullptr);
    real_->peers()->listen([&tap = tap_, listener](TenantId tenant, Bytes message) {
      if (!tap.loses_news) listener(tenant, std::move(message));
    });
  }
  Status place(TenantId tenant, std::string_view group) override {
    return real_->peers()->place(tenant, group);
  }
  Result<std::string> group_of(TenantId tenant) const override {
    return real_->peers()->group_of(tenant);
  }

  void commit(TenantId tenant, std::shared_ptr<const gateway::MailBatch> batch,
              Completion<gateway::MailResult> done) override {
    if (tap_.holds_next_answer.exchange(false)) {
      done = [&tap = tap_, held = done](const auto&) { tap.held_answer.set_value(held); };
    }
    real_->mail().commit(tenant, std::move(batch), std::move(done));
  }
  Result<gateway::MailPage> read(TenantId tenant, const gateway::MailQuery& query) const override {
    ++tap_.mail_reads;
    return real_->mail().read(tenant, query);
  }
  uint64_t epoch() const override { return real_->mail().epoch(); }
  gateway::Sequence head(TenantId tenant) const override { return real_->mail().head(tenant); }
  Result<std::vector<gateway::Depth>> depths(
      TenantId tenant, const std::optional<std::vector<gateway::MailboxId>>& only) const override {
    return real_->mail().depths(tenant, only);
  }
  uint64_t stored_bytes(TenantId tenant) const override {
    return real_->mail().stored_bytes(tenant);
  }
  void sweep(TenantId tenant, Time now, Completion<gateway::SweepResult> done) override {
    real_->mail().sweep(tenant, now, std::move(done));
  }
  Time purge_floor() const override { return real_->mail().purge_floor(); }
  void raise_purge_floor(Time floor, Completion<void> done) override {
    real_->mail().raise_purge_floor(floor, std::move(done));
  }

  std::unique_ptr<gateway::Store> real_;
  Tap& tap_;
};

}  // namespace smgate::test
