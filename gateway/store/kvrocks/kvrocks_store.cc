#include "gateway/store/kvrocks/kvrocks_store.h"

#include "gateway/store/kvrocks/kvrocks_blobs.h"
#include "gateway/store/kvrocks/kvrocks_mail.h"
#include "gateway/store/kvrocks/kvrocks_records.h"
#include "gateway/store/kvrocks/reading.h"

namespace smgate::gateway {
namespace {

class KvrocksStore final : public Store {
 public:
  explicit KvrocksStore(std::unique_ptr<kvrocks::Groups> groups)
      : groups_(std::move(groups)), mail_(*groups_), records_(*groups_), blobs_(*groups_) {}

  ~KvrocksStore() override { groups_.reset(); }  // Its last changes still use `mail_`.

  MailStore& mail() override { return mail_; }
  RecordStore& records() override { return records_; }
  BlobStore& blobs() override { return blobs_; }
  Peers* peers() override { return groups_.get(); }

  /// Kvrocks compacts by itself.
  Status reclaim(const std::stop_token& /*stop*/) override { return {}; }

  Status erase(TenantId tenant) override {
    while (true) {
      SMGATE_ASSIGN(const kvrocks::Outcome more, groups_->run({"erase", tenant}));
      if (more.answer.number == 0) return {};
    }
  }

  uint64_t free_bytes() const override {
    uint64_t least = UINT64_MAX;
    for (const auto& group : groups_->all()) least = std::min(least, group->view().free_bytes);
    return least;
  }

  /// While any group works the gateway is of use, and `state` names the others.
  Status health() const override {
    const auto works = [](const auto& group) { return group->health().ok(); };
    return std::ranges::any_of(groups_->all(), works) ? Status() : groups_->first().health();
  }

  StoreState state() const override {
    StoreState state{.engine = "kvrocks"};
    for (const auto& group : groups_->all()) {
      const kvrocks::Lookout::View view = group->view();
      const Status health = group->health();
      state.waiting += view.waiting;
      state.stored_bytes += view.stored_bytes;
      state.capacity_bytes += view.capacity_bytes;
      state.groups.push_back({group->name(),
                              view.session ? view.session->address().to_string() : "",
                              view.session ? view.replicas : 0, view.required, view.failovers,
                              health ? "" : health.error().message});
    }
    return state;
  }

 private:
  std::unique_ptr<kvrocks::Groups> groups_;
  kvrocks::KvrocksMail mail_;
  kvrocks::KvrocksRecords records_;
  kvrocks::KvrocksBlobs blobs_;
};

}  // namespace

Result<std::unique_ptr<Store>> open_kvrocks_store(const Config::Kvrocks& config) {
  SMGATE_ASSIGN(auto groups, kvrocks::Groups::open(config));
  SMGATE_ASSIGN(const kvrocks::Reply migration,
                kvrocks::Reading(groups->first())
                    .ask({"HMGET", kvrocks::key::kMigration, "source", "verified"}));
  if (!migration[0].is_nil() && migration[1].is_nil()) {
    return reason::kStoreFailed(
        "A migration into this Kvrocks store has not finished. Run `smgate migrate` again.");
  }
  return std::make_unique<KvrocksStore>(std::move(groups));
}

}  // namespace smgate::gateway
