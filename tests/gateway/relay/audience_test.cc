// Who gets a message, and what its sender hears of it.

#include "tests/gateway/relay/office.h"

namespace smgate::test {
namespace {

class Audience : public Office {
 protected:
  static void to_team(v1::Header& header) { header.set_group("team"); }

  /// `user/device ROLE` of all that is waiting.
  Texts roles() {
    Texts all;
    for (const v1::Delivery& delivery : waiting(backend())) {
      all.push_back(envelope::to_string(delivery.mailbox()) + " " + v1::Role_Name(delivery.role()));
    }
    return all;
  }

  /// `user/device KIND` of the notices that are waiting for a device.
  Texts notices(const v1::Address& sender) {
    Texts all;
    for (const v1::Delivery& delivery : waiting(backend(), only(sender))) {
      all.push_back(envelope::to_string(delivery.notice().recipient()) + " " +
                    v1::NoticeKind_Name(delivery.notice().kind()));
    }
    return all;
  }

  uint64_t stored_bytes() {
    return services().context.store.mail().stored_bytes(operator_of().tenant->id());
  }
};

TEST_F(Audience, AGroupMessageReachesEveryOtherDeviceOfItsMembersAndIsStoredOnce) {
  const Phone laptop = add_phone("ann", "laptop");
  const Phone cy = add_phone("cy");
  add_phone("outsider");
  set_members("team", {"ann", "bo", "cy"});
  const Bytes text(100'000, 'x');
  ASSERT_EQ(outcome(session(ann), seal_for(ann, {&cy, &laptop, &bo}, text, to_team)), "accepted");
  restart();
  EXPECT_EQ(roles(), (Texts{"cy/phone ROLE_RECIPIENT", "ann/laptop ROLE_SENDER_COPY",
                            "bo/phone ROLE_RECIPIENT"}));
  for (const Phone& reader : {cy, laptop, bo}) {
    EXPECT_EQ(texts(reader, waiting(session(reader))), Texts{text});
  }
  EXPECT_LT(stored_bytes(), text.size() + 2000);
}

TEST_F(Audience, OnlyAMemberSendsToAGroupAndOnlyToItsMembers) {
  const Phone cy = add_phone("cy");
  const v1::Submission to_both = seal_for(ann, {&bo, &cy}, "x", to_team);
  EXPECT_EQ(outcome(session(ann), to_both), "UNKNOWN_GROUP");
  set_members("team", {"bo", "cy"});
  EXPECT_EQ(outcome(session(ann), to_both), "NOT_A_MEMBER");
  set_members("team", {"ann"});
  EXPECT_EQ(outcome(session(ann), to_both), "NO_DEVICES");
  set_members("team", {"ann", "bo"});
  const v1::DeviceMismatch mismatch = submit(session(ann), to_both).error().devices();
  ASSERT_EQ(mismatch.extra_size(), 1);
  EXPECT_EQ(mismatch.extra(0).user(), "cy");
  EXPECT_EQ(outcome(session(ann), seal_for(ann, {&bo, &bo}, "x", to_team)), "WRONG_DEVICES");
  EXPECT_TRUE(roles().empty());
}

TEST_F(Audience, ADraftGoesToAGroupAndItsIdIsNotThatOfADraftToAUser) {
  const v1::Address bot = add_held_device("bot");
  const v1::Address other = add_held_device("other");
  set_members("bo", {"bo", "bot", "other"});
  v1::Submission draft = draft_of(bot, "bo", "to all");
  draft.mutable_draft()->set_group("bo");
  ASSERT_EQ(outcome(backend(), draft), "accepted");
  EXPECT_EQ(texts(bo, waiting(session(bo))), Texts{"to all"});
  const v1::OpenedMessage opened = waiting(backend(), only(other)).at(0).opened();
  EXPECT_EQ(opened.plaintext(), "to all");
  EXPECT_EQ(opened.header().group(), "bo");
  draft.mutable_draft()->set_user("bo");
  EXPECT_EQ(outcome(backend(), draft), "ID_REUSED");
}

TEST_F(Audience, DraftsForLargeGroupsAreTakenOnlyAsFarAsThereIsRoomToSealThem) {
  config.limits.max_devices_per_envelope = 100;
  restart();
  const v1::Address bot = add_held_device("bot");
  v1::PutUsersRequest request;
  Texts members{"bot"};
  for (int user = 0; user < 8; ++user) {
    v1::UserSpec& spec = *request.add_users();
    spec.set_id(members.emplace_back("user " + std::to_string(user)));
    for (int device = 0; device < 16; ++device) {
      spec.add_devices()->set_name(std::to_string(device));
      spec.mutable_devices(device)->set_custody(v1::CUSTODY_GATEWAY);
    }
  }
  must(services().registrar.put_users(operator_of(), request));
  set_members("team", members);
  v1::Submission draft = draft_of(bot, "", "x");
  draft.mutable_draft()->set_group("team");

  SubmitCall call = submit_call(backend());
  call.send(batch_of(std::vector(600, draft)));
  const v1::SubmitResponse response = call.receive();
  EXPECT_EQ(outcome(response.results(0)), "TOO_LARGE");
  EXPECT_EQ(outcome(response.results(65'536 / 129)), "TOO_LARGE");
  EXPECT_EQ(outcome(response.results(65'536 / 129 + 1)), "OVERLOADED");
}

TEST_F(Audience, AnArchiveGetsEveryDurableMessageAndKeepsItPastItsExpiry) {
  const v1::Address vault = add_held_device("vault");
  const v1::Submission unarchived = seal(ann, "bo", "x");
  make_archive(vault);
  EXPECT_EQ(submit(session(ann), unarchived).error().devices().missing(0).user(), "vault");
  send(ann, "bo", "for bo");
  send(ann, "vault", "for the archive itself");
  EXPECT_EQ(roles(), (Texts{"bo/phone ROLE_RECIPIENT", "vault/held ROLE_ARCHIVE",
                            "vault/held ROLE_RECIPIENT"}));
  pass(std::chrono::days(400));
  restart();
  const Deliveries kept = waiting(backend(), only(vault));
  ASSERT_EQ(kept.size(), 2U);
  EXPECT_EQ(kept[0].opened().plaintext(), "for bo");
  EXPECT_TRUE(waiting(session(bo)).empty());
}

TEST_F(Audience, NothingDurableGetsPastAnArchive) {
  make_archive(add_phone("vault").address);
  const auto direct = [](v1::Header& header) { header.set_suite(v1::SUITE_SM2_DIRECT); };
  EXPECT_EQ(outcome(session(ann), seal_for(ann, {&bo}, "x", direct)), "ARCHIVE_REQUIRED");
  limit([](auto& limits) { limits.set_max_mailbox_depth(1); });
  send(ann, "bo", "fills the archive");
  EXPECT_EQ(outcome(session(bo), seal(bo, "ann", "x")), "MAILBOX_FULL");
  EXPECT_TRUE(waiting(session(ann)).empty());
}

TEST_F(Audience, ADeletedUsersMailboxIsEmptiedAndTheArchiveKeepsItsCopies) {
  const v1::Address vault = add_held_device("vault");
  make_archive(vault);
  send(ann, "bo", "to bo");
  send(bo, "ann", "from bo");
  v1::DeleteUsersRequest request;
  request.add_ids("bo");
  must(services().registrar.delete_users(operator_of(), request));
  const Texts left{"vault/held ROLE_ARCHIVE", "ann/phone ROLE_RECIPIENT",
                   "vault/held ROLE_ARCHIVE"};
  EXPECT_EQ(roles(), left);
  EXPECT_EQ(outcome(session(ann), seal(ann, "bo", "x")), "UNKNOWN_USER");

  restart();
  pass(1s);
  EXPECT_EQ(services().context.store.mail().depths(operator_of().tenant->id(), {})->size(), 2U);
  EXPECT_EQ(roles(), left);
  EXPECT_EQ(texts(ann, waiting(session(ann))), Texts{"from bo"});
  EXPECT_EQ(waiting(backend(), only(vault)).at(1).opened().plaintext(), "from bo");
}

TEST_F(Audience, ASuspendedUserCannotSendEvenThroughABackendAndStillGetsMail) {
  const v1::Address bot = add_held_device("bot");
  v1::SuspendUsersRequest request;
  request.add_ids("ann");
  request.add_ids("bot");
  must(services().registrar.suspend_users(operator_of(), request));
  EXPECT_EQ(outcome(backend(), seal(ann, "bo", "x")), "SUSPENDED");
  EXPECT_EQ(outcome(backend(), draft_of(bot, "bo", "x")), "SUSPENDED");
  send(bo, "ann", "waits");
  EXPECT_EQ(roles(), Texts{"ann/phone ROLE_RECIPIENT"});
}

TEST_F(Audience, ATransientMessageReachesOnlyThoseWhoAreListeningAndNeverTheDisk) {
  const Phone desk = add_phone("bo", "desk");
  make_archive(add_phone("vault").address);
  const gateway::Caller sender = session(ann);
  SubscribeCall call = listening(session(bo));
  const int syncs = disk.syncs;
  EXPECT_EQ(outcome(sender, seal_for(ann, {&bo}, "x", as_transient)), "WRONG_DEVICES");
  ASSERT_EQ(outcome(sender, seal_for(ann, {&bo, &desk}, "typing", as_transient)), "accepted");
  const Deliveries got = receive(call, 1);
  EXPECT_EQ(texts(bo, got), Texts{"typing"});
  EXPECT_FALSE(got[0].has_position());
  EXPECT_EQ(disk.syncs, syncs);
  EXPECT_TRUE(roles().empty());
}

TEST_F(Audience, TransientDraftsKeepTheirPlaceAmongDurableOnes) {
  const v1::Address bot = add_held_device("bot");
  SubscribeCall call = listening(backend(), only(add_held_device("other")));
  std::vector drafts{draft_of(bot, "other", "1"), draft_of(bot, "other", "2"),
                     draft_of(bot, "other", "3"), draft_of(bot, "other", "4")};
  drafts[1].mutable_draft()->set_delivery_class(v1::DELIVERY_CLASS_TRANSIENT);
  drafts[3].mutable_draft()->set_delivery_class(v1::DELIVERY_CLASS_TRANSIENT);
  drafts[3].mutable_draft()->set_receipt_wanted(true);
  SubmitCall sending = submit_call(backend());
  sending.send(batch_of(drafts));
  EXPECT_EQ(outcome(sending.receive().results(3)), "MALFORMED_ENVELOPE");
  Texts got;
  for (const v1::Delivery& delivery : receive(call, 3))
    got.push_back(delivery.opened().plaintext());
  EXPECT_EQ(got, (Texts{"1", "2", "3"}));
}

TEST_F(Audience, TheSenderHearsOnceOfEachRecipientThatLetAMessageExpire) {
  add_phone("ann", "laptop");
  add_phone("bo", "desk");
  limit([](auto& limits) { limits.set_retention_seconds(3600); });
  const v1::Submission sent = seal(ann, "bo", "x");
  ASSERT_EQ(outcome(session(ann), sent), "accepted");
  EXPECT_EQ(acknowledge(session(bo), waiting(session(bo)).at(0).position()), "settled");
  pass(61min);
  restart();
  pass(1min);
  EXPECT_EQ(notices(ann.address), Texts{"bo/desk NOTICE_KIND_EXPIRED"});
  EXPECT_EQ(waiting(session(ann)).at(0).notice().message_id(),
            must(envelope::parse_header(sent.envelope().header())).message_id());
  pass(61min);
  EXPECT_EQ(stored_bytes(), 0U);
}

TEST_F(Audience, ExpiryFreesTheWindowOfAReaderThatNeverAcknowledged) {
  limit([](auto& limits) { limits.set_retention_seconds(600); });
  v1::Subscription start;
  start.set_window(1);
  SubscribeCall call = listening(session(bo), start);
  send(ann, "bo", "1");
  EXPECT_EQ(texts(bo, receive(call, 1)), Texts{"1"});
  pass(11min);
  send(ann, "bo", "2");
  EXPECT_EQ(texts(bo, receive(call, 1)), Texts{"2"});
}

TEST_F(Audience, TheSenderHearsWhenADeviceCannotOpenAMessage) {
  send(ann, "bo", "x");
  SubscribeCall call = subscribe(session(bo));
  v1::SubscribeRequest request = ack_of(receive(call, 1)[0].position(), Bytes(32, 'x'));
  request.mutable_acks(0)->set_cannot_open(true);
  call.send(request);
  EXPECT_EQ(call.receive().ack_failures(0).error().reason(), "BAD_REQUEST");
  request.mutable_acks(0)->clear_receipt();
  call.send(request);
  EXPECT_EQ(call.receive().acks_settled(), 2U);
  EXPECT_EQ(notices(ann.address), Texts{"bo/phone NOTICE_KIND_CANNOT_OPEN"});
}

TEST_F(Audience, TheSenderHearsWhenAHeldKeyDoesNotOpenAMessage) {
  const v1::Address bot = add_held_device("bot");
  const auto wrong_key = [&](v1::Header& /*header*/, Recipients& to) {
    to[0].key = bo.encryption.public_key;
  };
  ASSERT_EQ(outcome(session(ann), seal(ann, "bot", "x", wrong_key)), "accepted");
  SubscribeCall call = subscribe(backend(), only(bot));
  const v1::Delivery delivery = receive(call, 1)[0];
  EXPECT_EQ(delivery.error().reason(), "CANNOT_OPEN");
  call.send(ack_of(delivery.position()));
  EXPECT_EQ(call.receive().acks_settled(), 1U);
  EXPECT_EQ(notices(ann.address), Texts{"bot/held NOTICE_KIND_CANNOT_OPEN"});
}

}  // namespace
}  // namespace smgate::test
