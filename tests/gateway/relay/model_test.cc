// Random histories against a model of the delivery contract. A failure names its seed and step.

#include <list>
#include <random>

#include "base/encoding.h"
#include "envelope/open.h"
#include "envelope/transcript.h"
#include "tests/gateway/relay/office.h"

namespace smgate::test {
namespace {

constexpr uint32_t kModelWindow = 4;
constexpr auto kBriefLife = 30min;

struct Party;

/// One item that the contract says is in a mailbox.
struct Owed {
  uint64_t order = 0;    ///< Across all mailboxes.
  std::string expected;  ///< As `Model::read` describes it.
  Party* answer_to = nullptr;
  Bytes message_id{};
  bool brief = false;
  std::optional<v1::Position> position{};  ///< Once it has first been delivered.
  bool on_this_stream = false;
  Bytes receipt{};
};

struct Party {
  Phone phone;
  std::vector<Phone> versions{phone};  ///< Its keys, from version 1 on.
  std::list<Owed> mailbox{};
  std::optional<SubscribeCall> stream{};
  std::deque<v1::Delivery> unread{};
  uint64_t acks = 0;
  uint64_t last_sequence = 0;

  const std::string& user() const { return phone.address.user(); }
  std::string name() const { return envelope::to_string(phone.address); }
  uint32_t version() const { return static_cast<uint32_t>(versions.size()); }
};

class Model : public Office, public testing::WithParamInterface<uint32_t> {
 protected:
  Model() : random_(GetParam()) {
    config.server.session_lifetime = 24h;
    for (const Phone& phone : {ann, bo, add_phone("ann", "laptop"), add_phone("cy"),
                               add_phone("cy", "desk"), add_phone("vault")}) {
      parties_.push_back({phone});
    }
    make_archive(archive().phone.address);
    change_group();
    power_cut();
  }

  void take_a_step() {
    const size_t die = pick(100);
    if (die < 26) return send_new();
    if (die < 31) return send_again();
    if (die < 75) return acknowledge_one(any_party());
    if (die < 85) return connect(any_party());
    if (die < 88) return any_party().stream.reset();
    if (die < 92) return rotate(any_party());
    if (die < 95) return change_group();
    if (die < 97) return let_time_pass();
    if (die < 99) return power_cut();
    send_while_the_disk_fails();
  }

  /// Every open stream delivers just what the model has next, as far as its window allows.
  void check_streams() {
    for (Party& party : parties_) {
      if (!party.stream) continue;
      auto out = std::ranges::count(party.mailbox, true, &Owed::on_this_stream);
      for (Owed& owed : party.mailbox) {
        if (!owed.on_this_stream && out++ < kModelWindow) expect(party, owed);
      }
      EXPECT_TRUE(party.unread.empty()) << party.name();
    }
  }

  void drain_every_mailbox() {
    power_cut();
    for (Party& party : parties_) connect(party);
    const auto has_mail = [](const Party& party) { return !party.mailbox.empty(); };
    while (std::ranges::any_of(parties_, has_mail) && !HasFailure()) {
      check_streams();
      acknowledge_one(*std::ranges::find_if(parties_, has_mail));
    }
    EXPECT_TRUE(waiting(backend()).empty());
  }

 private:
  struct Sending {
    Party* from = nullptr;
    v1::Submission submission;
    std::vector<std::pair<Party*, Owed>> copies;
  };

  size_t pick(size_t bound) { return random_() % bound; }
  Party& any_party() { return parties_[pick(parties_.size())]; }
  Party& archive() { return parties_.back(); }

  void file(Party& party, Owed owed) {
    owed.order = ++filed_;
    party.mailbox.push_back(std::move(owed));
  }

  v1::Role role_in(const v1::Header& header, const Party& party) {
    const bool addressed = header.has_group() ? members_.contains(party.user()) &&
                                                    party.user() != header.sender().user()
                                              : party.user() == header.user();
    if (addressed) return v1::ROLE_RECIPIENT;
    if (party.user() == header.sender().user() &&
        party.phone.address.device() != header.sender().device()) {
      return v1::ROLE_SENDER_COPY;
    }
    return &party == &archive() ? v1::ROLE_ARCHIVE : v1::ROLE_UNSPECIFIED;
  }

  Sending compose() {
    Sending sending{&any_party()};
    const Party& from = *sending.from;
    const std::string text = "message " + std::to_string(++composed_);
    const bool to_group = members_.contains(from.user()) && pick(3) == 0;
    const bool brief = pick(4) == 0;
    const auto address = [&](v1::Header& header, Recipients& to) {
      if (to_group) header.set_group("team");
      if (brief) header.set_expires_at_ms(to_unix_ms(now() + kBriefLife));
      header.set_signing_key_version(from.version());
      header.set_receipt_wanted(true);
      to.clear();
      for (Party& party : parties_) {
        const v1::Role role = role_in(header, party);
        if (role == v1::ROLE_UNSPECIFIED) continue;
        to.push_back({party.phone.address, party.version(), party.phone.encryption.public_key});
        Party* answer_to = role == v1::ROLE_RECIPIENT ? sending.from : nullptr;
        sending.copies.emplace_back(
            &party, Owed{0, text + " as " + v1::Role_Name(role), answer_to, header.message_id(),
                         brief && &party != &archive()});
      }
    };
    sending.submission = seal(from.phone, any_party().user(), text, address);
    return sending;
  }

  void accept(const Sending& sending) {
    for (const auto& [party, owed] : sending.copies) file(*party, owed);
    sent_.push_back(sending);
  }

  void send_new() {
    const Sending sending = compose();
    EXPECT_EQ(outcome(session(sending.from->phone), sending.submission), "accepted");
    accept(sending);
  }

  void send_again() {
    if (sent_.empty()) return;
    const Sending& sending = sent_[pick(sent_.size())];
    EXPECT_EQ(outcome(session(sending.from->phone), sending.submission), "duplicate");
  }

  /// The outcome is unknown, so the sender retries, and the message arrives once.
  void send_while_the_disk_fails() {
    const Sending sending = compose();
    {
      SubmitCall call = submit_call(session(sending.from->phone));
      disk.fail_syncs = true;
      call.send(batch_of({sending.submission}));
      EXPECT_TRUE(failed_with(call.status(), reason::kOutcomeUnknown));
      disk.fail_syncs = false;
    }
    power_cut();
    EXPECT_TRUE(submit(session(sending.from->phone), sending.submission).has_accepted());
    accept(sending);
  }

  void connect(Party& party) {
    v1::Subscription start;
    start.set_window(kModelWindow);
    party.stream.reset();
    party.stream.emplace(subscribe(session(party.phone), start));
    party.acks = party.last_sequence = 0;
    for (Owed& owed : party.mailbox) owed.on_this_stream = false;
  }

  void power_cut() {
    for (Party& party : parties_) party.stream.reset();
    restart();
  }

  static uint64_t read_response(Party& party) {
    const v1::SubscribeResponse response = party.stream->receive();
    EXPECT_TRUE(response.ack_failures().empty());
    party.unread.insert(party.unread.end(), response.deliveries().begin(),
                        response.deliveries().end());
    return response.acks_settled();
  }

  void expect(Party& party, Owed& owed) {
    while (party.unread.empty()) read_response(party);
    const v1::Delivery delivery = std::move(party.unread.front());
    party.unread.pop_front();
    EXPECT_EQ(read(party, delivery, owed.receipt), owed.expected) << party.name();
    const uint64_t sequence = delivery.position().sequence();
    EXPECT_GT(sequence, std::exchange(party.last_sequence, sequence));
    EXPECT_EQ(positions_.try_emplace(sequence, owed.order).first->second, owed.order);
    EXPECT_EQ(owed.position.value_or(delivery.position()).sequence(), sequence);
    owed.position = delivery.position();
    owed.on_this_stream = true;
  }

  static std::string answer(const std::string& what, const Bytes& id, const std::string& from) {
    return what + " for " + to_hex(id) + " from " + from;
  }

  std::string read(const Party& party, const v1::Delivery& delivery, Bytes& receipt) {
    if (delivery.has_notice()) {
      const v1::Notice& notice = delivery.notice();
      return answer(v1::NoticeKind_Name(notice.kind()), notice.message_id(),
                    envelope::to_string(notice.recipient()));
    }
    if (delivery.has_receipt()) {
      const v1::Receipt& got = delivery.receipt();
      const auto genuine = envelope::expected_receipt(
          engine, party.phone.receipt_key, party.phone.address, got.message_id(), got.recipient());
      return answer(got.value() == genuine.copy() ? "receipt" : "forgery", got.message_id(),
                    envelope::to_string(got.recipient()));
    }
    const v1::Envelope& sealed = delivery.envelope();
    const v1::Header header = must(envelope::parse_header(sealed.header()));
    const auto sender = must(operator_of().tenant->directory().device(header.sender()));
    const Phone& keys = party.versions.at(sealed.capsules(0).key_version() - 1);
    envelope::OpenJob job{&sealed,
                          &header,
                          &sender->signing_keys.find(header.signing_key_version())->pair.public_key,
                          "acme",
                          &keys.address,
                          &keys.encryption.private_key,
                          &party == &archive()};
    envelope::open(engine, {&job, 1});
    must(job.status);
    receipt = job.receipt.copy();
    return job.message + " as " + v1::Role_Name(delivery.role());
  }

  /// Any that this stream has delivered, not only the oldest.
  void acknowledge_one(Party& party) {
    if (!party.stream) return connect(party);
    const auto delivered = std::ranges::count(party.mailbox, true, &Owed::on_this_stream);
    if (delivered == 0) return;
    const auto owed =
        std::next(party.mailbox.begin(), static_cast<int>(pick(static_cast<size_t>(delivered))));
    const bool cannot_open = !owed->receipt.empty() && pick(8) == 0;
    v1::SubscribeRequest request = ack_of(*owed->position, cannot_open ? "" : owed->receipt);
    request.mutable_acks(0)->set_cannot_open(cannot_open);
    party.stream->send(request);
    ++party.acks;
    while (read_response(party) < party.acks) continue;
    if (owed->answer_to != nullptr) {
      const char* what = cannot_open ? "NOTICE_KIND_CANNOT_OPEN" : "receipt";
      file(*owed->answer_to, {.expected = answer(what, owed->message_id, party.name())});
    }
    party.mailbox.erase(owed);
  }

  void rotate(Party& party) {
    Phone next = party.phone;
    next.signing = engine.generate_key();
    next.encryption = engine.generate_key();
    v1::RotateKeysRequest request;
    *request.mutable_device() = next.address;
    request.set_version(party.version() + 1);
    request.set_signing_key(next.signing.public_key.copy());
    request.set_encryption_key(next.encryption.public_key.copy());
    const engine::Digest transcript =
        envelope::rotation_transcript(engine, "acme", next.address, request.version(),
                                      request.signing_key(), request.encryption_key());
    engine::SignJob job{&party.phone.signing, transcript};
    engine.sign({&job, 1});
    request.set_endorsement(job.signature.copy());

    const Sending overtaken = compose();
    must(services().registrar.rotate_keys(session(party.phone), request));
    party.phone = party.versions.emplace_back(next);
    const bool has_capsule = std::ranges::any_of(
        overtaken.copies, [&](const auto& copy) { return copy.first == &party; });
    const std::string expected = overtaken.from == &party ? "SENDER_RETIRED"
                                 : has_capsule            ? "WRONG_DEVICES"
                                                          : "accepted";
    EXPECT_EQ(outcome(session(overtaken.from->phone), overtaken.submission), expected);
    if (expected == "accepted") accept(overtaken);
  }

  void change_group() {
    members_ = {"ann", "cy"};
    for (const char* user : {"bo", "vault"}) {
      if (pick(2) == 0) members_.insert(user);
    }
    set_members("team", {members_.begin(), members_.end()});
  }

  void let_time_pass() {
    std::map<uint64_t, std::pair<Party*, std::string>> notices;
    for (Party& party : parties_) {
      std::erase_if(party.mailbox, [&](const Owed& owed) {
        if (owed.brief && owed.answer_to != nullptr) {
          notices[owed.order] = {owed.answer_to,
                                 answer("NOTICE_KIND_EXPIRED", owed.message_id, party.name())};
        }
        return owed.brief;
      });
    }
    for (const auto& [order, notice] : notices) file(*notice.first, {.expected = notice.second});
    pass(kBriefLife + 15min);
  }

  std::mt19937 random_;
  std::deque<Party> parties_;
  std::set<std::string> members_;
  std::vector<Sending> sent_;
  std::map<uint64_t, uint64_t> positions_;  ///< Which item each sequence has named.
  uint64_t filed_ = 0;
  int composed_ = 0;
};

TEST_P(Model, ARandomHistoryKeepsTheDeliveryContract) {
  for (int step = 0; step < 400 && !HasFailure(); ++step) {
    SCOPED_TRACE("seed " + std::to_string(GetParam()) + ", step " + std::to_string(step));
    take_a_step();
    check_streams();
  }
  if (!HasFailure()) drain_every_mailbox();
}

INSTANTIATE_TEST_SUITE_P(Seeded, Model, testing::Range(1U, 7U));

}  // namespace
}  // namespace smgate::test
