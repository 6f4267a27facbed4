#pragma once

#include "gateway/attachments/chunks.h"
#include "gateway/batcher/batcher.h"
#include "gateway/batcher/blocking_pool.h"
#include "gateway/batcher/transfer_budget.h"
#include "gateway/directory/access.h"

namespace smgate::gateway {

/// Uploads and downloads, as docs/attachments.md describes them. Digests are checked on the crypto
/// pool, and the disk is waited for on the porters'. Thread-safe. Both pools must stop before it is
/// destroyed.
///
/// No call blocks. The caller's scope has been checked, and its request must last until `done`.
class Attachments {
 public:
  static constexpr uint32_t kMaxUnfinishedPerDevice = 1024;
  /// Enough for a few full calls, so that one transfer can keep the network and the disk busy.
  static constexpr uint64_t kBufferBytesPerDevice = 16 * kMiB;

  template <class Response>
  struct Reply {
    Response response;
    TransferBudget::Lease lease{};  ///< To be kept for as long as the call's messages are.
  };
  template <class Response>
  using Done = Completion<Reply<Response>>;

  Attachments(const Context& context, WorkerPool& workers, BlockingPool& porters);

  void begin_upload(const Caller& caller, const v1::BeginUploadRequest& request,
                    const Done<v1::BeginUploadResponse>& done);
  void put_chunks(const Caller& caller, const v1::PutChunksRequest& request,
                  const Done<v1::PutChunksResponse>& done);
  void get_chunks(const Caller& caller, const v1::GetChunksRequest& request,
                  const Done<v1::GetChunksResponse>& done);

 private:
  struct Transfer;
  using TransferRef = std::shared_ptr<Transfer>;
  struct Check {
    TenantId tenant{};
    ChunkRun* run = nullptr;
    Task then;  ///< Keeps the run alive.
  };

  Result<v1::BeginUploadResponse> reserve(const Caller& caller,
                                          const v1::BeginUploadRequest& request) const;
  Result<TransferRef> admit_chunks(const Caller& caller, const v1::PutChunksRequest& request) const;
  Result<v1::PutChunksResponse> store_chunks(const Caller& caller,
                                             const v1::PutChunksRequest& request,
                                             const ChunkRun& run) const;
  Result<TransferRef> load_chunks(const Caller& caller, const v1::GetChunksRequest& request) const;

  /// Checks the transfer's digests on the crypto pool, and goes on with `then` on a porter.
  void check(const Tenant& tenant, const TransferRef& transfer, Task then);
  /// The mailbox of a device that the caller may act as, and that is in good standing.
  Result<MailboxId> acting_as(const Caller& caller, const v1::Address& address) const;
  Result<Blob> find(const Tenant& tenant, ByteView id, MailboxId device) const;
  Status check_free_space(uint64_t bytes) const;
  /// Counts a failure that is the store's fault.
  template <class T>
  Result<T> noted(Result<T> result) const;

  const Context& context_;
  BlockingPool& porters_;
  const TransferBudget budget_;
  Batcher<Check> checks_;
};

}  // namespace smgate::gateway
