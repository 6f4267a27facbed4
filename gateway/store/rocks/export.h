#pragma once

#include <set>

#include "gateway/store/rocks/blob_files.h"
#include "gateway/store/rocks/blob_index.h"
#include "gateway/store/rocks/known_id.h"

namespace smgate::gateway::rocks {

class Database;

/// All that an embedded store holds, also what its interfaces do not show, for a move to another
/// store. It changes nothing. While nobody else does, every walk gives the same items in the same
/// order.
class Export {
 public:
  /// A letter with those of its copies that are waiting.
  struct Waiting {
    std::shared_ptr<const Letter> letter;
    bool is_notice = false;
    std::vector<Sequence> sequences;
  };

  static Result<std::unique_ptr<Export>> open(RocksOptions options);
  ~Export();

  uint64_t epoch() const;
  /// Rises with every write to the store.
  uint64_t revision() const { return revision_; }
  Time purge_floor() const;
  const std::set<TenantId>& tenants() const { return tenants_; }

  Status records(TenantId tenant, const std::function<Status(const RecordChange&)>& visit) const;
  /// Those sent since the purge floor.
  Status ids(TenantId tenant,
             const std::function<Status(const LetterId&, const KnownId&)>& visit) const;
  Status letters(TenantId tenant, const std::function<Status(const Waiting&)>& visit) const;

  const BlobIndex::Entries& blobs(TenantId tenant) const {
    return catalogue_.of(tenant).index.entries();
  }
  Result<Bytes> read_blob(TenantId tenant, const Blob& blob, uint64_t offset, size_t size) const {
    return files_.read(BlobFiles::name_of(tenant, blob), offset, size, false);
  }

 private:
  Export(const RocksOptions& options, std::unique_ptr<Database> database);
  Status load();

  std::unique_ptr<Database> database_;
  BlobFiles files_;
  mutable BlobCatalogue catalogue_;
  uint64_t revision_ = 0;
  std::set<TenantId> tenants_;
};

}  // namespace smgate::gateway::rocks
