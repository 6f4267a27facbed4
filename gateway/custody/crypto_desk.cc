#include "gateway/custody/crypto_desk.h"

#include "gateway/batcher/batcher.h"
#include "gateway/custody/crypto_jobs.h"
#include "gateway/custody/drafts.h"
#include "gateway/directory/response_room.h"
#include "gateway/refusals.h"

namespace smgate::gateway {
namespace {

/// About what an item, and each capsule sealed for it, costs in memory besides its own bytes.
constexpr size_t kCryptoItemOverhead = 512;
/// A response has no room for more.
constexpr size_t kMostCapsulesPerCall = 16'384;

const auto& items_of(const v1::SealRequest& request) { return request.drafts(); }
const auto& items_of(const v1::DigestRequest& request) { return request.messages(); }
template <class Request>
const auto& items_of(const Request& request) {
  return request.items();
}

struct Estimate {
  size_t cost = 0;
  size_t capsules = 0;
};

Estimate estimate(FanOut& fan_out, const v1::Draft& draft) {
  const size_t capsules = fan_out.of(draft);
  return {engine_cost(draft.ByteSizeLong(), 1 + 2 * capsules), capsules};
}
Estimate estimate(FanOut& /*fan_out*/, const Bytes& message) {
  return {engine_cost(kCryptoItemOverhead + message.size(), 0)};
}
Estimate estimate(FanOut& /*fan_out*/, const google::protobuf::MessageLite& item) {
  return {engine_cost(item.ByteSizeLong(), 2)};
}

/// A lone item is let through whatever its size, since its caller cannot ask for less.
template <class Response>
void fit_for_client(Response& response) {
  if (response.results_size() == 1) return;
  ResponseRoom room(response.results_size());
  for (auto& result : *response.mutable_results()) {
    if (result.has_error()) {
      *result.mutable_error() = room.error(envelope::from_proto(result.error()));
    } else if (!room.admits(result)) {
      *result.mutable_error() = room.overflow();
    }
  }
}

template <class... Jobs>
struct JobKinds {
  using Any = std::variant<Jobs...>;
  using Sorted = std::tuple<std::vector<Jobs>...>;
};
using CryptoJobs = JobKinds<SealCryptoJob, OpenCryptoJob, DecapsulateCryptoJob, SignCryptoJob,
                            VerifyCryptoJob, EncryptCryptoJob, DecryptCryptoJob, DigestCryptoJob>;

}  // namespace

/// One queue for every kind of job, so that using many kinds wins a tenant no more of the engine.
class CryptoDesk::Queue {
 public:
  struct Call {
    Call(Queue& its_queue, Caller its_caller) : queue(its_queue), caller(std::move(its_caller)) {}
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { queue.release(*this); }

    Queue& queue;
    const Caller caller;
    size_t bytes = 0;
    std::atomic<size_t> jobs_left = 0;
    Task finish;
  };
  struct Item {
    CryptoJobs::Any job;
    std::shared_ptr<Call> call;
  };

  Queue(const Context& context, WorkerPool& workers)
      : context_(context),
        batcher_(workers, batch_limits(context), [this](auto batch) { run(batch); }) {}

  /// Unless this fails, `call->finish` runs once every item has its result.
  template <class Request, class Response>
  Status add(const std::shared_ptr<Call>& call, const Request& request, Response& response) {
    const Tenant& tenant = *call->caller.tenant;
    SMGATE_TRY(check_item_count(context_.config, items_of(request).size()));
    std::vector<Batcher<Item>::Costed> items;
    FanOut fan_out(tenant);
    size_t capsules = 0;
    for (const auto& item : items_of(request)) {
      auto* result = response.add_results();
      const CryptoJob<std::decay_t<decltype(item)>, std::decay_t<decltype(*result)>> job{
          &call->caller, &item, result};
      if (capsules >= kMostCapsulesPerCall) {
        job.refuse(reason::kTooLarge("The response is full; ask for this item again."));
        continue;
      }
      const Estimate work = estimate(fan_out, item);
      capsules += work.capsules;
      items.push_back({{job, call}, work.cost});
    }
    // The response is about as long as the request, which may take far more once it is parsed.
    const size_t bytes = request.ByteSizeLong();
    const size_t overhead = (1 + items.size() + capsules) * kCryptoItemOverhead;
    SMGATE_TRY(reserve(*call, request.SpaceUsedLong() + bytes + overhead));
    SMGATE_TRY(tenant.charge(items.size(), bytes));
    call->jobs_left = items.size();
    items.empty() ? call->finish() : batcher_.add(tenant.share(), std::move(items));
    return {};
  }

 private:
  void run(std::span<Item> batch) const {
    CryptoJobs::Sorted sorted;
    for (const Item& item : batch) {
      std::visit(
          [&]<class Job>(const Job& job) { std::get<std::vector<Job>>(sorted).push_back(job); },
          item.job);
    }
    std::apply(
        [&](const auto&... jobs) { ((jobs.empty() ? void() : perform(context_, jobs)), ...); },
        sorted);
    for (const Item& item : batch) {
      if (item.call->jobs_left.fetch_sub(1, std::memory_order_acq_rel) == 1) item.call->finish();
    }
  }

  Status reserve(Call& call, size_t bytes) {
    const std::scoped_lock lock(mutex_);
    size_t& reserved = reserved_[call.caller.tenant->id()];
    if (reserved >= context_.config.limits.tenant_buffer_bytes) {
      return overloaded("of this tenant's crypto calls in progress");
    }
    reserved += bytes;
    call.bytes = bytes;
    return {};
  }

  void release(const Call& call) {
    if (call.bytes == 0) return;
    const std::scoped_lock lock(mutex_);
    const auto reserved = reserved_.find(call.caller.tenant->id());
    reserved->second -= call.bytes;
    if (reserved->second == 0) reserved_.erase(reserved);
  }

  const Context& context_;
  std::mutex mutex_;  ///< Guards `reserved_`.
  std::unordered_map<TenantId, size_t> reserved_;
  Batcher<Item> batcher_;
};

CryptoDesk::CryptoDesk(const Context& context, WorkerPool& workers)
    : context_(context), workers_(workers), queue_(std::make_unique<Queue>(context, workers)) {}

CryptoDesk::~CryptoDesk() = default;

template <class Request, class Response>
CryptoDesk::Ticket CryptoDesk::serve(Caller caller, const Request& request, Response& response,
                                     Completion<void> done) {
  auto call = std::make_shared<Queue::Call>(*queue_, std::move(caller));
  call->finish = [this, &response, &who = call->caller, done] {
    fit_for_client(response);
    // A token that was revoked while its items waited gets none of their results.
    const Status standing = who.check_standing(context_.now());
    if (!standing) response.Clear();
    done(standing);
  };
  workers_.post([this, call, &request, &response, done = std::move(done)] {
    if (const Status added = queue_->add(call, request, response); !added) done(added);
  });
  return call;
}

template CryptoDesk::Ticket CryptoDesk::serve(Caller, const v1::SealRequest&, v1::SealResponse&,
                                              Completion<void>);
template CryptoDesk::Ticket CryptoDesk::serve(Caller, const v1::OpenRequest&, v1::OpenResponse&,
                                              Completion<void>);
template CryptoDesk::Ticket CryptoDesk::serve(Caller, const v1::DecapsulateRequest&,
                                              v1::DecapsulateResponse&, Completion<void>);
template CryptoDesk::Ticket CryptoDesk::serve(Caller, const v1::SignRequest&, v1::SignResponse&,
                                              Completion<void>);
template CryptoDesk::Ticket CryptoDesk::serve(Caller, const v1::VerifyRequest&, v1::VerifyResponse&,
                                              Completion<void>);
template CryptoDesk::Ticket CryptoDesk::serve(Caller, const v1::EncryptRequest&,
                                              v1::EncryptResponse&, Completion<void>);
template CryptoDesk::Ticket CryptoDesk::serve(Caller, const v1::DecryptRequest&,
                                              v1::DecryptResponse&, Completion<void>);
template CryptoDesk::Ticket CryptoDesk::serve(Caller, const v1::DigestRequest&, v1::DigestResponse&,
                                              Completion<void>);

}  // namespace smgate::gateway
