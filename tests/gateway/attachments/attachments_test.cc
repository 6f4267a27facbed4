#include "base/file.h"
#include "base/reasons.h"
#include "tests/gateway/attachments/fixture.h"

namespace smgate::test {
namespace {

using namespace std::literals;

class Attachments : public AttachmentRig {
 protected:
  /// Moves the clock on, and sweeps.
  void pass(std::chrono::hours time) {
    clock_offset = clock_offset.load() + time;
    core->retention().enforce(time);
  }
};

TEST_F(Attachments, AnUploadResumesAfterAPowerCutAndDownloadsWhole) {
  const SealedFile file = make_file(50);
  EXPECT_EQ(must(begin(session(ann), ann, file)).next_chunk(), 0U);
  EXPECT_EQ(must(put(session(ann), chunks_of(ann, file, 0, 3))), 3U);
  restart();
  EXPECT_EQ(must(begin(session(ann), ann, file)).next_chunk(), 3U);
  EXPECT_EQ(download(ann, file), "UPLOAD_UNFINISHED");
  EXPECT_EQ(must(put(session(ann), chunks_of(ann, file, 2, 48))), 50U);
  restart();
  EXPECT_EQ(must(put(session(ann), chunks_of(ann, file, 49, 1))), 50U);
  EXPECT_EQ(download(ann, file), "whole");
}

TEST_F(Attachments, AnEmptyFileAndAWholeNumberOfChunksGoThrough) {
  for (const size_t size : {size_t{0}, size_t{envelope::kChunkBytes}}) {
    SealedFile file = make_file(2);
    file.content.resize(size);
    file.attachment.set_size(size);
    file.chunks = envelope::seal_chunks(engine, file.attachment, 0, file.content);
    EXPECT_EQ(must(begin(session(ann), ann, file)).next_chunk(), 0U);
    EXPECT_EQ(must(put(session(ann), chunks_of(ann, file, 0, 1))), 1U);
    EXPECT_EQ(download(ann, file), "whole");
  }
}

TEST_F(Attachments, ADownloadGivesTheChunksThatItAsksFor) {
  const SealedFile file = upload(ann, 50);
  const auto count = [&](uint32_t first, uint32_t most) {
    const auto reply = must(get(session(ann), ann, file, first, most));
    must(open_chunks(file, first, reply.response));
    return reply.response.chunks_size();
  };
  EXPECT_EQ(count(1, UINT32_MAX), 48);
  EXPECT_EQ(count(7, 2), 2);
  EXPECT_EQ(count(47, 0), 3);
  EXPECT_EQ(count(50, 0), 0);
  EXPECT_TRUE(failed_with(get(session(ann), ann, file, 51), reason::kBadRequest));
}

TEST_F(Attachments, ACallWithOneBadChunkStoresNothing) {
  const SealedFile file = make_file(4);
  const SealedFile other = make_file(4);
  must(begin(session(ann), ann, file));
  using Request = v1::PutChunksRequest;
  const std::vector<std::pair<Reason, std::function<void(Request&)>>> mistakes{
      {reason::kBadChunk,
       [](Request& r) { r.mutable_chunks(3)->mutable_ciphertext()->at(0) ^= 1; }},
      {reason::kBadChunk,
       [](Request& r) { r.mutable_chunks(3)->mutable_ciphertext()->pop_back(); }},
      {reason::kBadChunk, [](Request& r) { r.mutable_chunks(3)->clear_digest(); }},
      {reason::kBadChunk, [](Request& r) { r.mutable_chunks()->SwapElements(1, 2); }},
      {reason::kBadChunk, [&](Request& r) { *r.mutable_chunks(2) = other.chunks[2]; }},
      {reason::kBadChunk, [&](Request& r) { *r.add_chunks() = file.chunks[0]; }},
      {reason::kBadChunk, [&](Request& r) { r = chunks_of(ann, file, 1, 3); }},
      {reason::kBadChunk, [](Request& r) { r.set_first_chunk(UINT32_MAX); }},
      {reason::kBadRequest, [](Request& r) { r.clear_chunks(); }},
      {reason::kBadRequest, [](Request& r) { r.set_id("short"); }},
      {reason::kUnknownAttachment, [&](Request& r) { r = chunks_of(ann, other, 0, 4); }},
      {reason::kTooLarge,
       [](Request& r) {
         while (r.chunks_size() < 49) r.add_chunks();
       }},
  };
  for (const auto& [refusal, mistake] : mistakes) {
    Request request = chunks_of(ann, file, 0, 4);
    mistake(request);
    EXPECT_TRUE(failed_with(put(session(ann), request), refusal));
  }
  EXPECT_EQ(must(begin(session(ann), ann, file)).next_chunk(), 0U);
  EXPECT_TRUE(stored_files().empty());
}

TEST_F(Attachments, AStoredChunkCannotBeReplacedByAnyone) {
  SealedFile file = upload(ann, 1);
  ASSERT_EQ(outcome(session(ann), naming(ann, "bo", file)), "accepted");
  file.chunks = envelope::seal_chunks(engine, file.attachment, 0, Bytes(file.content.size(), 'x'));
  EXPECT_TRUE(failed_with(put(session(ann), chunks_of(ann, file, 0, 1)), reason::kBadChunk));
  EXPECT_TRUE(failed_with(put(session(bo), chunks_of(bo, file, 0, 1)), reason::kUnknownAttachment));
  EXPECT_TRUE(failed_with(begin(session(bo), bo, file), reason::kIdReused));
  EXPECT_EQ(download(bo, file), "whole");
}

TEST_F(Attachments, OnlyTheUploaderAndTheAddressedDevicesMayRead) {
  const Phone anns_laptop = add_phone("ann", "laptop");
  const Phone cy = add_phone("cy");
  add_tenant("rival");
  const Phone other_bo = add_phone("bo", "phone", "rival");
  const SealedFile file = upload(ann, 2);
  EXPECT_EQ(download(bo, file), "UNKNOWN_ATTACHMENT");
  EXPECT_EQ(download(anns_laptop, file), "UNKNOWN_ATTACHMENT");
  EXPECT_EQ(outcome(session(cy), naming(cy, "cy", file)), "UNKNOWN_ATTACHMENT");

  EXPECT_EQ(outcome(session(ann), naming(ann, "bo", file)), "accepted");
  restart();
  EXPECT_EQ(download(bo, file), "whole");
  EXPECT_EQ(download(anns_laptop, file), "whole");
  EXPECT_EQ(download(add_phone("bo", "new"), file), "UNKNOWN_ATTACHMENT");
  EXPECT_EQ(download(other_bo, file), "UNKNOWN_ATTACHMENT");
  EXPECT_EQ(download(cy, file), "UNKNOWN_ATTACHMENT");
  EXPECT_TRUE(failed_with(get(session(cy), bo, file), reason::kNotAllowed));
  EXPECT_TRUE(failed_with(get(backend({"cy"}), bo, file), reason::kNotAllowed));
  EXPECT_TRUE(succeeded(get(backend({"bo"}), bo, file)));

  EXPECT_EQ(outcome(session(bo), naming(bo, "cy", file)), "accepted");
  EXPECT_EQ(download(cy, file), "whole");
}

TEST_F(Attachments, AMessageThatCameTooEarlyMayBeSentAgain) {
  const SealedFile file = make_file(1);
  const v1::Submission message = naming(ann, "bo", file);
  EXPECT_EQ(outcome(session(ann), message), "UNKNOWN_ATTACHMENT");
  must(begin(session(ann), ann, file));
  EXPECT_EQ(outcome(session(ann), message), "UPLOAD_UNFINISHED");
  EXPECT_TRUE(waiting(session(bo)).empty());
  must(put(session(ann), chunks_of(ann, file, 0, 1)));
  EXPECT_EQ(outcome(session(ann), message), "accepted");
  EXPECT_EQ(outcome(session(ann), message), "duplicate");
}

TEST_F(Attachments, ADraftNamesAttachmentsAsAnEnvelopeDoes) {
  const Phone bot{"acme", add_held_device("bot")};
  const SealedFile file = make_file(1);
  v1::Submission submission;
  v1::Draft& draft = *submission.mutable_draft();
  *draft.mutable_sender() = bot.address;
  draft.set_user("bo");
  draft.set_message_id(random_bytes(16));
  *draft.add_attachments() = file.attachment;
  EXPECT_EQ(outcome(backend(), submission), "UNKNOWN_ATTACHMENT");
  must(begin(backend(), bot, file));
  must(put(backend(), chunks_of(bot, file, 0, 1)));
  EXPECT_EQ(outcome(backend(), submission), "accepted");
  EXPECT_EQ(download(bo, file), "whole");
}

TEST_F(Attachments, OneGoesAfterADayUnlessAMessageKeepsItUntilItsOwnEnd) {
  const SealedFile unsent = upload(ann, 1);
  const SealedFile sent = upload(ann, 1);
  ASSERT_EQ(outcome(session(ann), naming(ann, "bo", sent)), "accepted");
  pass(23h);
  EXPECT_EQ(download(ann, unsent), "whole");
  pass(1h);
  EXPECT_EQ(download(ann, unsent), "UNKNOWN_ATTACHMENT");
  EXPECT_EQ(stored_files().size(), 1U);
  pass(28 * 24h);
  EXPECT_EQ(download(bo, sent), "whole");
  pass(24h);
  EXPECT_EQ(download(bo, sent), "UNKNOWN_ATTACHMENT");
  EXPECT_TRUE(stored_files().empty());
}

TEST_F(Attachments, AnArchiveHasUntilADayAfterItAcknowledgesTheMessage) {
  const Phone archive = add_phone("records");
  must(make_archive(archive.address));
  const SealedFile file = upload(ann, 1);
  ASSERT_EQ(outcome(session(ann), naming(ann, "bo", file)), "accepted");
  pass(100 * 24h);
  ASSERT_EQ(acknowledge(session(archive), waiting(session(archive)).at(0).position()), "settled");
  pass(0h);
  pass(23h);
  EXPECT_EQ(download(archive, file), "whole");
  pass(1h);
  EXPECT_TRUE(stored_files().empty());
}

TEST_F(Attachments, TheSweepGivesTheDiskBackForMailAndAttachmentsAlike) {
  const auto folder_bytes = [&] {
    uint64_t bytes = 0;
    for (const auto extension : {".log", ".sst", ".chunks"}) {
      for (const auto& file : stored_files(extension)) bytes += size_or_zero(file);
    }
    return bytes;
  };
  upload(ann, 16);
  send(ann, "bo", Bytes(1'000'000, 'x'));
  EXPECT_GT(folder_bytes(), 2'000'000U);
  pass(31 * 24h);
  pass(0h);
  EXPECT_TRUE(eventually([&] { return folder_bytes() < 50'000; })) << folder_bytes();
}

TEST_F(Attachments, AClockThatLeapsAndIsCorrectedDeletesNothing) {
  const SealedFile file = upload(ann, 1);
  clock_offset = 1000h;
  core->retention().enforce(30s);
  clock_offset = 0h;
  EXPECT_EQ(download(ann, file), "whole");
}

TEST_F(Attachments, SuspendedAndRevokedDevicesCanNeitherUploadNorDownload) {
  const SealedFile file = upload(ann, 1);
  const gateway::Caller own = session(ann);
  const auto refused = [&](const gateway::Caller& caller, const Reason& why) {
    EXPECT_TRUE(failed_with(begin(caller, ann, make_file(1)), why));
    EXPECT_TRUE(failed_with(put(caller, chunks_of(ann, file, 0, 1)), why));
    EXPECT_TRUE(failed_with(get(caller, ann, file), why));
  };
  must(registrar().suspend_users(operator_of(), with_ids<v1::SuspendUsersRequest>({"ann"})));
  refused(own, reason::kSuspended);
  refused(backend(), reason::kSuspended);
  must(registrar().resume_users(operator_of(), with_ids<v1::ResumeUsersRequest>({"ann"})));
  EXPECT_EQ(download(ann, file), "whole");
  revoke(ann.address);
  refused(own, reason::kRevoked);
  refused(backend(), reason::kSenderRetired);
  pass(0h);
  EXPECT_TRUE(stored_files().empty());
}

TEST_F(Attachments, ADeletedUserLeavesOnlyWhatMessagesName) {
  upload(ann, 1);
  const SealedFile sent = upload(ann, 1);
  ASSERT_EQ(outcome(session(ann), naming(ann, "bo", sent)), "accepted");
  delete_user("ann");
  EXPECT_TRUE(failed_with(begin(backend(), ann, make_file(1)), reason::kUnknownUser));
  pass(0h);
  EXPECT_EQ(stored_files().size(), 1U);
  EXPECT_EQ(download(bo, sent), "whole");
}

TEST_F(Attachments, UploadsKeepToTheSizeTheQuotaTheRateAndTheDisksReserve) {
  config.limits.max_attachment_bytes = 300'000;
  config.limits.max_stored_bytes = 800'000;
  config.limits.bytes_per_second = 100;
  restart();
  EXPECT_TRUE(failed_with(begin(session(ann), ann, make_file(5)), reason::kTooLarge));
  const SealedFile file = make_file(4);
  must(begin(session(ann), ann, file));
  EXPECT_TRUE(failed_with(begin(session(bo), bo, make_file(3)), reason::kQuotaExceeded));
  EXPECT_EQ(must(put(session(ann), chunks_of(ann, file, 0, 2))), 2U);
  EXPECT_TRUE(failed_with(put(session(ann), chunks_of(ann, file, 2, 2)), reason::kRateLimited));

  config.limits = {};
  config.store.reserve_bytes = uint64_t{1} << 60;
  restart();
  EXPECT_TRUE(failed_with(begin(session(bo), bo, make_file(1)), reason::kDiskFull));
  EXPECT_TRUE(failed_with(put(session(ann), chunks_of(ann, file, 2, 2)), reason::kDiskFull));
  EXPECT_EQ(must(begin(session(ann), ann, file)).next_chunk(), 2U);
}

TEST_F(Attachments, ChunksThatClientsHaveNotTakenAreBoundedByDeviceAndByTenant) {
  config.limits.tenant_buffer_bytes = 24 * gateway::kMiB;
  restart();
  add_tenant("rival");
  const Phone cy = add_phone("cy", "phone", "rival");
  const SealedFile file = upload(ann, 48);
  ASSERT_EQ(outcome(session(ann), naming(ann, "bo", file)), "accepted");

  std::vector<gateway::TransferBudget::Lease> untaken;
  const auto ask_until_refused = [&](const Phone& phone) {
    for (int calls = 0; calls < 20; ++calls) {
      const auto reply = get(session(phone), phone, file);
      if (failed_with(reply, reason::kOverloaded)) return calls;
      untaken.push_back(must(reply).lease);
    }
    return -1;
  };
  EXPECT_EQ(ask_until_refused(ann), 6);
  EXPECT_TRUE(failed_with(put(session(ann), chunks_of(ann, file, 0, 1)), reason::kOverloaded));
  EXPECT_EQ(ask_until_refused(bo), 2);
  EXPECT_EQ(download(cy, upload(cy, 1)), "whole");
  untaken.clear();
  EXPECT_EQ(download(ann, file), "whole");
}

TEST_F(Attachments, MailFlowsWhileAnUploadWaitsForTheDisk) {
  const SealedFile file = make_file(1);
  must(begin(session(ann), ann, file));
  std::unique_lock stall(disk.stall_attachments);
  const int before = disk.attachment_syncs;
  auto stored =
      std::async(std::launch::async, [&] { return put(session(ann), chunks_of(ann, file, 0, 1)); });
  disk.attachment_syncs.wait(before);
  send(ann, "bo", "meanwhile");
  EXPECT_EQ(stored.wait_for(0s), std::future_status::timeout);
  stall.unlock();
  EXPECT_EQ(must(stored.get()), 1U);
}

TEST_F(Attachments, AFailedSyncIsCountedAndTheChunksMayBeSentAgain) {
  const SealedFile file = make_file(1);
  must(begin(session(ann), ann, file));
  disk.fail_syncs = true;
  EXPECT_TRUE(failed_with(put(session(ann), chunks_of(ann, file, 0, 1)), reason::kStoreFailed));
  disk.fail_syncs = false;
  EXPECT_EQ(faults("transfer_failed"), 1U);
  EXPECT_EQ(must(put(session(ann), chunks_of(ann, file, 0, 1))), 1U);
  EXPECT_EQ(download(ann, file), "whole");
}

TEST_F(Attachments, AChunkThatWasDamagedOnDiskIsNeverHandedOut) {
  const SealedFile file = upload(ann, 3);
  flip_byte(stored_files().at(0), 70'000);
  EXPECT_EQ(download(ann, file), "DAMAGED");
  EXPECT_TRUE(succeeded(get(session(ann), ann, file, 2)));
  std::filesystem::resize_file(stored_files().at(0), 140'000);
  EXPECT_TRUE(failed_with(get(session(ann), ann, file, 2), reason::kDamaged));
  EXPECT_EQ(faults("damaged_attachment"), 2U);
}

TEST_F(Attachments, TheStoreDoesNotShowAnAttachmentsId) {
  const SealedFile file = upload(ann, 1);
  ASSERT_EQ(outcome(session(ann), naming(ann, "bo", file)), "accepted");
  const Bytes log = must(read_file(stored_files(".log").at(0)));
  EXPECT_GT(log.size(), 1000U);
  EXPECT_EQ(log.find(file.attachment.id()), Bytes::npos);
}

}  // namespace
}  // namespace smgate::test
