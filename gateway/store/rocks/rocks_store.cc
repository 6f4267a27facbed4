#include "gateway/store/rocks/rocks_store.h"

#include "gateway/store/rocks/rocks_mail.h"
#include "gateway/store/rocks/rocks_records.h"

namespace smgate::gateway {
namespace {

class RocksStore final : public Store {
 public:
  RocksStore(std::filesystem::path folder, std::unique_ptr<rocks::Database> database)
      : folder_(std::move(folder)),
        database_(std::move(database)),
        commits_(std::in_place, *database_),
        mail_(*database_, *commits_),
        records_(*database_, *commits_) {}

  ~RocksStore() override { commits_.reset(); }  // Its last changes still use `mail_`.

  rocks::RocksMail& mail() override { return mail_; }
  RecordStore& records() override { return records_; }

  uint64_t free_bytes() const override {
    std::error_code unknown;  // Then the space is the greatest number, and a write will tell.
    return std::filesystem::space(folder_, unknown).available;
  }

 private:
  std::filesystem::path folder_;
  std::unique_ptr<rocks::Database> database_;
  std::optional<rocks::GroupCommit> commits_;
  rocks::RocksMail mail_;
  rocks::RocksRecords records_;
};

}  // namespace

Result<std::unique_ptr<Store>> open_rocks_store(const RocksOptions& options) {
  SMGATE_ASSIGN(auto database, rocks::Database::open(options));
  auto store = std::make_unique<RocksStore>(options.folder, std::move(database));
  SMGATE_TRY(store->mail().load());
  return store;
}

}  // namespace smgate::gateway
