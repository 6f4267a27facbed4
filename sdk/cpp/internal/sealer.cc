#include "sdk/cpp/internal/sealer.h"

#include "envelope/seal.h"
#include "sdk/cpp/internal/convert.h"

namespace smgate::sdk::internal {
namespace {

constexpr std::chrono::milliseconds kDurableLifetime = std::chrono::days(30);
constexpr std::chrono::milliseconds kTransientLifetime = std::chrono::minutes(1);

v1::Header make_header(const Identity& sender, const Outgoing& message, const MessageId& id) {
  v1::Header header;
  if (!message.direct_to_device.empty()) header.set_suite(v1::SUITE_SM2_DIRECT);
  header.set_tenant(sender.tenant);
  *header.mutable_sender() = to_proto(sender.address);
  header.set_signing_key_version(sender.key_version);
  describe(message, id, header);
  const Time now = system_time();
  const auto lifetime =
      message.lifetime.value_or(message.transient ? kTransientLifetime : kDurableLifetime);
  header.set_sent_at_ms(to_unix_ms(now));
  header.set_expires_at_ms(to_unix_ms(now + lifetime));
  return header;
}

}  // namespace

std::vector<Result<v1::Envelope>> seal(const engine::Engine& engine, const Identity& sender,
                                       Audience& audience, std::span<const Numbered> messages) {
  std::map<Target, Result<Recipients>> known;
  std::vector<Result<v1::Envelope>> results(messages.size(), v1::Envelope());
  std::vector<envelope::SealJob> jobs;
  for (size_t i = 0; i < messages.size(); ++i) {
    const Outgoing& message = *messages[i].message;
    if (const Status addressed = check_addressee(message); !addressed) {
      results[i] = addressed.error();
      continue;
    }
    const Target target(message);
    if (!known.contains(target)) known.emplace(target, audience.of(target));
    if (const Result<Recipients>& recipients = known.at(target); recipients) {
      jobs.push_back({make_header(sender, message, messages[i].id), message.body, &sender.signing,
                      &sender.receipt_key, *recipients, message.attachments});
    } else {
      results[i] = recipients.error();
    }
  }
  envelope::seal(engine, jobs);
  auto job = jobs.begin();
  for (Result<v1::Envelope>& result : results) {
    if (!result) continue;
    result = job->status ? Result<v1::Envelope>(std::move(job->envelope)) : job->status.error();
    ++job;
  }
  return results;
}

}  // namespace smgate::sdk::internal
