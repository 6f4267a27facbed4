#include "gateway/store/rocks/rocks_store.h"

#include "base/await.h"
#include "gateway/store/rocks/erasure.h"
#include "gateway/store/rocks/id_tiers.h"
#include "gateway/store/rocks/mender.h"
#include "gateway/store/rocks/reclaimer.h"
#include "gateway/store/rocks/rocks_blobs.h"
#include "gateway/store/rocks/rocks_files.h"
#include "gateway/store/rocks/rocks_mail.h"
#include "gateway/store/rocks/rocks_records.h"

namespace smgate::gateway {
namespace {

class RocksStore final : public Store {
 public:
  RocksStore(const RocksOptions& options, std::unique_ptr<rocks::Database> database)
      : folder_(options.folder),
        database_(std::move(database)),
        commits_(std::in_place, *database_),
        versions_(*database_),
        mail_(*database_, *commits_, versions_, catalogue_),
        records_(*database_, *commits_, versions_),
        blobs_(options, *database_, *commits_, catalogue_, mail_),
        files_(*database_, blobs_.files()),
        reclaimer_(*database_) {}

  ~RocksStore() override { commits_.reset(); }  // Its last changes still use `mail_`.

  rocks::RocksMail& mail() override { return mail_; }
  RecordStore& records() override { return records_; }
  rocks::RocksBlobs& blobs() override { return blobs_; }
  StoreFiles* files() override { return &files_; }

  Status reclaim(const std::stop_token& stop) override {
    SMGATE_TRY(reclaimer_.run(mail_.disk_bytes(), stop));
    return rocks::confine_next_merge(*database_);
  }

  Status erase(TenantId tenant) override {
    const auto stage = [&](rocksdb::WriteBatch& batch) {
      rocks::delete_keys_of(*database_, tenant, batch);
      return Status();
    };
    SMGATE_TRY(await<Status>([&](const auto& done) {
      const auto finish = [this, tenant, done](const Status& status) {
        commits_->retire(tenant);
        versions_.forget(tenant);
        mail_.forget(tenant);
        done(status);
      };
      commits_->append({tenant, stage, finish});
    }));
    SMGATE_TRY(blobs_.forget(tenant));
    return rocks::purge_files_of(*database_, tenant);
  }

  bool set_commit_window(std::chrono::microseconds window) override {
    commits_->set_window(window);
    return true;
  }

  uint64_t free_bytes() const override {
    std::error_code unknown;  // Then the space is the greatest number, and a write will tell.
    const uint64_t available = std::filesystem::space(folder_, unknown).available;
    return available - std::min(available, reclaimer_.room_to_merge());
  }

  Status load() {
    SMGATE_TRY(mail_.load());
    SMGATE_TRY(blobs_.load());
    if (!database_->options().read_only) mender_.emplace(*database_);
    return {};
  }

  Status health() const override { return database_->condition().health(); }
  std::vector<Incident> take_incidents() override {
    return database_->condition().take_incidents();
  }

  StoreState state() const override {
    StoreState state{.engine = "rocksdb"};
    mail_.add_to(state);
    state.stored_bytes += catalogue_.total_bytes();
    std::error_code unknown;
    const uint64_t capacity = std::filesystem::space(folder_, unknown).capacity;
    if (!unknown) state.capacity_bytes = capacity;
    return state;
  }

 private:
  std::filesystem::path folder_;
  std::unique_ptr<rocks::Database> database_;
  std::optional<rocks::GroupCommit> commits_;
  rocks::Versions versions_;
  rocks::BlobCatalogue catalogue_;
  rocks::RocksMail mail_;
  rocks::RocksRecords records_;
  rocks::RocksBlobs blobs_;
  rocks::RocksFiles files_;
  rocks::Reclaimer reclaimer_;
  std::optional<rocks::Mender> mender_;
};

}  // namespace

Result<std::unique_ptr<Store>> open_rocks_store(const RocksOptions& options) {
  SMGATE_ASSIGN(auto database, rocks::Database::open(options));
  auto store = std::make_unique<RocksStore>(options, std::move(database));
  SMGATE_TRY(store->load());
  return store;
}

}  // namespace smgate::gateway
