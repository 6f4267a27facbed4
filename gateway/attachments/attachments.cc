#include "gateway/attachments/attachments.h"

#include "envelope/header.h"
#include "gateway/allocator.h"
#include "gateway/refusals.h"

namespace smgate::gateway {
namespace {

using envelope::kMaxChunksPerCall;

/// About what a call takes in memory besides its chunks.
constexpr uint64_t kTransferOverhead = 16 * kKiB;

Status check_attachment_id(ByteView id) {
  if (id.size() == envelope::AttachmentId::kSize) return {};
  return reason::kBadRequest("An attachment needs an id of 16 bytes.");
}

/// Moves a response into its reply, or passes the error on.
template <class Response>
Result<Attachments::Reply<Response>> reply_with(Result<Response> response,
                                                TransferBudget::Lease lease = {}) {
  if (!response) return response.error();
  return Attachments::Reply<Response>{*std::move(response), std::move(lease)};
}

}  // namespace

/// One call's chunks, on their way in or out.
struct Attachments::Transfer {
  TransferBudget::Lease lease;
  ChunkRun run;

  // Of a download.
  Blob blob{};
  v1::GetChunksResponse response{};
};

Attachments::Attachments(const Context& context, WorkerPool& workers, BlockingPool& porters)
    : context_(context),
      porters_(porters),
      budget_(context.config.limits.tenant_buffer_bytes, kBufferBytesPerDevice),
      checks_(workers, batch_limits(context), [this](std::span<Check> batch) {
        std::vector<ChunkRun*> runs;
        runs.reserve(batch.size());
        for (const Check& item : batch) runs.push_back(item.run);
        check_runs(context_.engine, runs);
        for (Check& item : batch) porters_.post(item.tenant, std::move(item.then));
      }) {}

template <class T>
Result<T> Attachments::noted(Result<T> result) const {
  if (!result && result.error().code == Code::kUnavailable) {
    context_.counters.fault("transfer_failed", result.error().message);
  }
  return result;
}

void Attachments::begin_upload(const Caller& caller, const v1::BeginUploadRequest& request,
                               const Done<v1::BeginUploadResponse>& done) {
  const auto work = [=, this, &request] { done(reply_with(noted(reserve(caller, request)))); };
  if (!porters_.try_post(caller.tenant->id(), work)) done(overloaded("calls waiting"));
}

Result<v1::BeginUploadResponse> Attachments::reserve(const Caller& caller,
                                                     const v1::BeginUploadRequest& request) const {
  const Tenant& tenant = *caller.tenant;
  SMGATE_ASSIGN(const MailboxId uploader, acting_as(caller, request.uploader()));
  SMGATE_TRY(check_attachment_id(request.id()));
  if (const uint64_t limit = context_.config.limits.max_attachment_bytes; request.size() > limit) {
    return reason::kTooLarge("The attachment has " + std::to_string(request.size()) +
                             " bytes, and the limit is " + std::to_string(limit) + ".");
  }
  const Time now = context_.now();
  Blob blob{blob_id_of(context_.engine, tenant, request.id()), uploader,
            blob_size_for(request.size()), now + kAttachmentGrace};
  BlobStore& blobs = context_.store.blobs();
  if (!blobs.find(tenant.id(), blob.id, uploader, now)) SMGATE_TRY(check_free_space(blob.size));

  // The scrub needs the id, since the digests cover it.
  Sealer::Job cover{&tenant.vault().sealer(), blob.id, request.id()};
  Sealer::seal(context_.engine, {&cover, 1});
  blob.cover = std::move(cover.output);

  const BlobQuota quota{tenant.allowance().quota.stored_bytes, kMaxUnfinishedPerDevice};
  SMGATE_ASSIGN(blob, blobs.begin(tenant.id(), blob, quota, now));
  v1::BeginUploadResponse response;
  response.set_next_chunk(chunks_in(blob.stored));
  response.set_expires_at_ms(to_unix_ms(blob.expires_at));
  return response;
}

void Attachments::put_chunks(const Caller& caller, const v1::PutChunksRequest& request,
                             const Done<v1::PutChunksResponse>& done) {
  const Result<TransferRef> admitted = admit_chunks(caller, request);
  if (!admitted) return done(admitted.error());
  check(*caller.tenant, *admitted, [=, this, &request, transfer = *admitted] {
    auto response = noted(store_chunks(caller, request, transfer->run));
    done(reply_with(std::move(response), std::exchange(transfer->lease, {})));
  });
}

Result<Attachments::TransferRef> Attachments::admit_chunks(
    const Caller& caller, const v1::PutChunksRequest& request) const {
  SMGATE_ASSIGN(const MailboxId uploader, acting_as(caller, request.uploader()));
  SMGATE_TRY(check_attachment_id(request.id()));
  if (request.chunks().empty()) return reason::kBadRequest("The call has no chunk.");
  if (std::cmp_greater(request.chunks_size(), kMaxChunksPerCall)) {
    return reason::kTooLarge("A call may have at most 48 chunks.");
  }
  for (const v1::Chunk& chunk : request.chunks()) {
    if (chunk.digest().size() != engine::Digest::kSize) {
      return reason::kBadChunk("Every chunk needs a digest of 32 bytes.");
    }
  }
  const size_t bytes = request.ByteSizeLong();
  SMGATE_ASSIGN(auto lease, budget_.take(caller.tenant->id(), uploader, bytes + kTransferOverhead));
  SMGATE_TRY(caller.tenant->charge(0, bytes));
  return std::make_shared<Transfer>(
      Transfer{std::move(lease), {request.id(), request.first_chunk(), &request.chunks()}});
}

Result<v1::PutChunksResponse> Attachments::store_chunks(const Caller& caller,
                                                        const v1::PutChunksRequest& request,
                                                        const ChunkRun& run) const {
  const Tenant& tenant = *caller.tenant;
  // Asked again, since it may have been revoked as it waited.
  SMGATE_ASSIGN(const MailboxId uploader, acting_as(caller, request.uploader()));
  SMGATE_ASSIGN(const Blob blob, find(tenant, request.id(), uploader));
  if (blob.uploader != uploader) return unknown_attachment();
  SMGATE_ASSIGN(const Bytes bytes, join_chunks(blob, run));
  if (run.first_broken) {
    return reason::kBadChunk("Chunk " + std::to_string(*run.first_broken) +
                             " does not match its digest: it has changed, or belongs elsewhere.");
  }
  const uint64_t offset = run.first * kChunkStride;
  if (offset + bytes.size() > blob.stored) SMGATE_TRY(check_free_space(bytes.size()));
  SMGATE_ASSIGN(const uint64_t stored,
                context_.store.blobs().append(tenant.id(), blob, offset, bytes,
                                              context_.now() + kAttachmentGrace));
  v1::PutChunksResponse response;
  response.set_next_chunk(chunks_in(stored));
  return response;
}

void Attachments::get_chunks(const Caller& caller, const v1::GetChunksRequest& request,
                             const Done<v1::GetChunksResponse>& done) {
  const auto work = [=, this, &request] {
    share_arena();
    const Result<TransferRef> loaded = noted(load_chunks(caller, request));
    if (!loaded) return done(loaded.error());
    check(*caller.tenant, *loaded, [=, this, transfer = *loaded] {
      if (const std::optional<uint32_t> broken = transfer->run.first_broken) {
        report_damage(context_, *caller.tenant, transfer->blob, "chunk " + std::to_string(*broken));
        return done(reason::kDamaged("Chunk " + std::to_string(*broken) +
                                     " was damaged in the gateway's store; tell its operator."));
      }
      done(Reply<v1::GetChunksResponse>{std::move(transfer->response),
                                        std::exchange(transfer->lease, {})});
    });
  };
  if (!porters_.try_post(caller.tenant->id(), work)) done(overloaded("calls waiting"));
}

Result<Attachments::TransferRef> Attachments::load_chunks(
    const Caller& caller, const v1::GetChunksRequest& request) const {
  const Tenant& tenant = *caller.tenant;
  SMGATE_ASSIGN(const MailboxId reader, acting_as(caller, request.reader()));
  SMGATE_TRY(check_attachment_id(request.id()));
  SMGATE_ASSIGN(const Blob blob, find(tenant, request.id(), reader));
  if (!blob.whole()) {
    return reason::kUploadUnfinished("The attachment lacks chunks; finish its upload first.");
  }
  const uint32_t first = request.first_chunk();
  const uint32_t total = chunks_in(blob.size);
  if (first > total) {
    return reason::kBadRequest("The attachment has only " + std::to_string(total) + " chunks.");
  }
  const uint32_t asked = request.max_chunks() != 0 ? request.max_chunks() : kMaxChunksPerCall;
  const uint32_t count = std::min({asked, kMaxChunksPerCall, total - first});
  SMGATE_ASSIGN(auto lease,
                budget_.take(tenant.id(), reader, count * kChunkStride + kTransferOverhead));

  auto transfer =
      std::make_shared<Transfer>(Transfer{std::move(lease), {request.id(), first}, blob});
  transfer->run.chunks = &transfer->response.chunks();
  if (count == 0) return transfer;
  auto chunks = read_chunks(context_.store.blobs(), tenant.id(), blob, first, count, false);
  if (!chunks && chunks.error().is(reason::kDamaged)) {
    report_damage(context_, tenant, blob, chunks.error().message);
  }
  SMGATE_ASSIGN(*transfer->response.mutable_chunks(), std::move(chunks));
  return transfer;
}

void Attachments::check(const Tenant& tenant, const TransferRef& transfer, Task then) {
  size_t bytes = 0;
  for (const v1::Chunk& chunk : *transfer->run.chunks) bytes += chunk.ciphertext().size();
  Task on_porter = [then = std::move(then)] {
    share_arena();
    then();
  };
  checks_.add(tenant.share(),
              {{{tenant.id(), &transfer->run, std::move(on_porter)}, engine_cost(bytes)}});
}

Result<MailboxId> Attachments::acting_as(const Caller& caller, const v1::Address& address) const {
  SMGATE_TRY(caller.check_standing(context_.now()));
  if (!caller.may_act_as(address)) return not_covered();
  SMGATE_TRY(caller.tenant->directory().living_user(address.user()));
  SMGATE_ASSIGN(const DeviceRef device, caller.tenant->directory().device(address));
  if (device->revoked) {
    return reason::kSenderRetired(envelope::to_string(address) + " has been revoked.");
  }
  if (device->suspended) return suspended(address.user());
  return device->mailbox;
}

Result<Blob> Attachments::find(const Tenant& tenant, ByteView id, MailboxId device) const {
  return context_.store.blobs().find(tenant.id(), blob_id_of(context_.engine, tenant, id), device,
                                     context_.now());
}

Status Attachments::check_free_space(uint64_t bytes) const {
  if (context_.store.free_bytes() >= context_.config.store.reserve_bytes + bytes) return {};
  return reason::kDiskFull("The gateway's disk has no room for this until space is freed.",
                           std::chrono::seconds(5));
}

}  // namespace smgate::gateway
