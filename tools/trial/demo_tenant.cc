#include "tools/trial/demo_tenant.h"

#include <future>

#include "sdk/cpp/credential.h"
#include "tools/trial/test_bed.h"

namespace smgate::tools {
namespace {

namespace fs = std::filesystem;
using namespace std::literals;
using std::chrono::steady_clock;

constexpr std::chrono::minutes kLiveDeliveryTimeout{2};

const std::string kDevice = "main";
const sdk::Address kAlice{"alice", kDevice};
const std::vector<sdk::Address> kBots{{"helpdesk", kDevice}, {"归档", kDevice}};
const Bytes kOrder = "Pay invoice 2041: ¥8,600.";

// What Alice hands to the SDK at once, for each reader.
constexpr size_t kBurstPayloads = 16;
constexpr size_t kBurstBytes = size_t{1} << 20;

Result<sdk::Device> enrol(const sdk::Backend& backend, const fs::path& folder,
                          const std::string& user) {
  SMGATE_ASSIGN(const auto invitation, backend.directory().add_invited_device({user, kDevice}));
  return sdk::Device::enrol(folder.string() + "-" + user, sdk::to_text(invitation),
                            {kTrialConnection});
}

Result<v1::Envelope> seal(sdk::Device& sender, const sdk::Outgoing& message) {
  return std::move(sender.seal({&message, 1}).front());
}

}  // namespace

Result<std::unique_ptr<DemoTenant>> DemoTenant::create(const v1::Credential& credential,
                                                       const fs::path& folder) {
  const sdk::Backend backend(credential, kTrialConnection);
  for (const sdk::Address& bot : kBots) SMGATE_TRY(backend.directory().add_held_device(bot));
  SMGATE_ASSIGN(sdk::Device alice, enrol(backend, folder, kAlice.user));
  SMGATE_ASSIGN(sdk::Device bob, enrol(backend, folder, "bob"));
  SMGATE_ASSIGN(sdk::Device carol, enrol(backend, folder, "carol"));
  return std::unique_ptr<DemoTenant>(
      new DemoTenant(backend, folder, std::move(alice), std::move(bob), std::move(carol)));
}

DemoTenant::DemoTenant(sdk::Backend backend, fs::path folder, sdk::Device alice, sdk::Device bob,
                       sdk::Device carol)
    : backend_(std::move(backend)),
      folder_(std::move(folder)),
      alice_(std::move(alice)),
      bob_(std::move(bob)),
      carol_(std::move(carol)) {
  const auto checked = [this](const auto& mail) {
    const std::scoped_lock lock(mutex_);
    check(mail);
    return Status();
  };
  handlers_ = {.on_message = checked,
               .on_receipt = checked,
               .on_unreadable = [](const sdk::Unreadable& mail) { return mail.error; },
               .on_notice =
                   [](const sdk::Notice& notice) {
                     return kTrialFailed(to_string(notice.device) + " will never read a message.");
                   }};
}

void DemoTenant::check(const sdk::Message& message) {
  const auto found = expected_.find(message.id);
  if (found == expected_.end() || message.from != kAlice || message.body != *found->second.body ||
      message.mailbox.user != found->second.to || message.direct != found->second.direct) {
    ++tally_.wrong;
  } else if (Expected& expected = found->second; std::exchange(expected.delivered, true)) {
    ++tally_.repeated;
  } else {
    ++tally_.delivered;
    ++delivered_[expected.to];
    if (message.direct) ++delivered_direct_;
    if (expected.to == "carol") return;  // How long she stayed offline is no measure of anything.
    tally_.latencies_ms.push_back(1000 * seconds_between(expected.sent_at, steady_clock::now()));
  }
}

void DemoTenant::check(const sdk::Receipt& receipt) {
  const auto found = expected_.find(receipt.id);
  if (found == expected_.end() || receipt.from.user != found->second.to) {
    ++tally_.wrong;
  } else if (!std::exchange(found->second.answered, true)) {
    ++tally_.receipts;
  }
}

Result<sdk::Outgoing> DemoTenant::compose(const std::string& to, const Bytes& body, bool direct) {
  const std::scoped_lock lock(mutex_);
  SMGATE_ASSIGN(const sdk::MessageId id, sdk::make_message_id(uint64_t{expected_.size()}));
  expected_[id] = {to, &body, direct, steady_clock::now()};
  return sdk::Outgoing{.to = to,
                       .body = body,
                       .id = id,
                       .want_receipt = true,
                       .direct_to_device = direct ? kDevice : ""};
}

Status DemoTenant::send(const std::vector<sdk::Outgoing>& messages) {
  for (const Result<sdk::Sent>& sent : alice_.send(messages)) SMGATE_TRY(sent);
  const std::scoped_lock lock(mutex_);
  tally_.sent += messages.size();
  return {};
}

Status DemoTenant::send_all(const std::vector<Bytes>& payloads) {
  for (size_t next = 0; next < payloads.size();) {
    std::vector<sdk::Outgoing> burst;
    const size_t end = std::min(payloads.size(), next + kBurstPayloads);
    for (size_t bytes = 0; next < end && bytes < kBurstBytes; bytes += payloads[next++].size()) {
      for (const std::string& to :
           {std::string("bob"), std::string("carol"), kBots[0].user, kBots[1].user}) {
        SMGATE_ASSIGN(burst.emplace_back(), compose(to, payloads[next]));
      }
    }
    SMGATE_TRY(send(burst));
  }
  SMGATE_ASSIGN(const sdk::Outgoing direct, compose("bob", payloads.front(), true));
  return send({direct});
}

Status DemoTenant::exchange(const std::vector<Bytes>& payloads) {
  std::stop_source stop;
  const sdk::Until until{.stop = stop.get_token()};
  auto bob = std::async(std::launch::async, [&] { return bob_.receive(handlers_, until); });
  auto bots =
      std::async(std::launch::async, [&] { return backend_.receive(kBots, handlers_, until); });
  const Status sent = send_all(payloads);
  // Carol's share is all that may be left, or the others were not served while they were online.
  const size_t live = messages_for(payloads.size()) - payloads.size();
  const auto running = [](const auto& reader) {
    return reader.wait_for(1ms) == std::future_status::timeout;
  };
  const Instant deadline = steady_clock::now() + kLiveDeliveryTimeout;
  while (sent && delivered() < live && running(bob) && running(bots) &&
         steady_clock::now() < deadline)
    continue;
  stop.request_stop();
  SMGATE_TRY(sent);
  SMGATE_TRY(bob.get());
  SMGATE_TRY(bots.get());
  if (delivered() < live)
    return kTrialFailed("Readers who were online did not get their mail intact.");
  return catch_up();
}

Status DemoTenant::catch_up() {
  const sdk::Until until{.caught_up = true};
  SMGATE_TRY(bob_.receive(handlers_, until));
  SMGATE_TRY(backend_.receive(kBots, handlers_, until));
  SMGATE_TRY(carol_.receive(handlers_, until));
  return alice_.receive(handlers_, until);
}

Result<v1::Acceptance> DemoTenant::submit(const v1::Envelope& envelope) {
  v1::Submission submission;
  *submission.mutable_envelope() = envelope;
  Result<v1::Acceptance> result = v1::Acceptance();
  sdk::Outbox outbox(backend_.connection());
  outbox.add(submission, [&](Result<v1::Acceptance> answer) { result = std::move(answer); });
  outbox.flush();
  return result;
}

Result<Defence> DemoTenant::try_on_both(const v1::Envelope& envelope) {
  const Result<v1::Acceptance> answer = submit(envelope);
  if (!answer && answer.error().code != Code::kInvalidArgument) return answer.error();
  Defence defence{.held = !answer || answer->duplicate(), .at_device = "dropped as seen"};
  defence.at_gateway = !answer ? answer.error().reason : defence.held ? "stored once" : "ACCEPTED";

  v1::Delivery delivery;
  *delivery.mutable_envelope() = envelope;
  const auto on_message = [&](const sdk::Message&) {
    defence = {false, defence.at_gateway, "OPENED"};
    return Status();
  };
  const auto on_unreadable = [&](const sdk::Unreadable& mail) {
    defence.at_device = mail.error.reason;
    return Status();
  };
  SMGATE_TRY(bob_.open({&delivery, 1}, {.on_message = on_message, .on_unreadable = on_unreadable}));
  return defence;
}

/// Faultless in every way, but signed with a key that is not Alice's.
Result<v1::Envelope> DemoTenant::forge(const sdk::Outgoing& message) {
  SMGATE_ASSIGN(const auto identity, sdk::Identity::generate(alice_.identity().tenant, kAlice));
  SMGATE_ASSIGN(sdk::Device mallory, sdk::Device::create(folder_.string() + "-mallory", identity));
  for (const std::string& name : {kAlice.user, message.to}) {
    SMGATE_ASSIGN(const v1::User user, backend_.directory().look_up(name));
    SMGATE_TRY(mallory.pin(user));
  }
  return seal(mallory, message);
}

Result<Defences> DemoTenant::attack() {
  SMGATE_ASSIGN(const sdk::Outgoing order, compose("bob", kOrder));
  SMGATE_ASSIGN(const v1::Envelope genuine, seal(alice_, order));
  Defences defences;

  v1::Envelope tampered = genuine;
  tampered.mutable_body()->front() ^= 1;
  SMGATE_ASSIGN(defences.tampered, try_on_both(tampered));

  SMGATE_ASSIGN(const v1::Envelope forged, forge(order));
  SMGATE_ASSIGN(defences.forged, try_on_both(forged));

  SMGATE_TRY(submit(genuine));
  ++tally_.sent;
  SMGATE_TRY(catch_up());
  SMGATE_ASSIGN(defences.replayed, try_on_both(genuine));
  // Bob would drop a second copy without a word, so look in his mailbox itself.
  sdk::Feed feed(bob_.connection());
  SMGATE_ASSIGN(const auto waiting, feed.next(steady_clock::now() + kLiveDeliveryTimeout));
  if (!waiting.caught_up() || !waiting.deliveries().empty()) {
    defences.replayed = {false, "STORED AGAIN", defences.replayed.at_device};
  }
  SMGATE_TRY(catch_up());
  return defences;
}

}  // namespace smgate::tools
