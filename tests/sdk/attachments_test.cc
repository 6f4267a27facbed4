#include <fstream>

#include "base/file.h"
#include "envelope/attachment.h"
#include "tests/sdk/fixture.h"
#include "tests/sdk/stand_in.h"

namespace smgate::test {
namespace {

namespace fs = std::filesystem;
using envelope::kChunkBytes;

constexpr uint64_t kCallBytes = uint64_t{1} << 20;
constexpr Reason kPaused{Code::kCancelled, "PAUSED"};

Status pause_after_one_call(uint64_t bytes) { return bytes > 0 ? kPaused("Paused.") : Status(); }

void flip_byte(const fs::path& path, uint64_t offset) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const auto byte = static_cast<char>(file.seekg(static_cast<std::streamoff>(offset)).get());
  file.seekp(static_cast<std::streamoff>(offset)).put(static_cast<char>(~byte));
}

std::vector<fs::path> files_in(const ScratchDir& folder) {
  return {fs::directory_iterator(folder.path()), fs::directory_iterator()};
}

/// Alice has a file that takes three calls to move, and Bob a folder to download into.
class SdkAttachments : public ::testing::Test, protected Acme {
 protected:
  SdkAttachments() { must(write_private_file(file, content, IfExists::kFail)); }

  /// What Bob finds in a message that carries the attachment.
  v1::Attachment deliver(const v1::Attachment& attachment) {
    must(alice.send({.to = "bob", .body = "see attached", .attachments = {attachment}}));
    const Collected got = collect(bob);
    EXPECT_EQ(got.bodies(), Bodies{"see attached"});
    return got.messages.at(0).attachments.at(0);
  }

  /// Notes where a transfer starts.
  sdk::Attachments::OnProgress noting_start() {
    start.reset();
    return [this](uint64_t bytes) {
      if (!start) start = bytes;
      return Status();
    };
  }

  sdk::Attachments::OnProgress killing_after_one_call() {
    return [this](uint64_t bytes) {
      if (bytes == kCallBytes) gateway.kill();
      return Status();
    };
  }

  sdk::Attachments impatient(const sdk::Device& device) const {
    return reload(device, {{.patience = {}}}).attachments();
  }

  void expect_only_the_copy() const {
    EXPECT_TRUE(must(read_file(copy)) == content);
    EXPECT_EQ(files_in(downloads), std::vector{copy});
  }

  const ScratchDir uploads;
  const ScratchDir downloads;
  const fs::path file = uploads.path() / "报告.bin";
  const fs::path copy = downloads.path() / "copy";
  const Bytes content = random_bytes(2 * kCallBytes + 5);
  std::optional<uint64_t> start;
};

TEST_F(SdkAttachments, FilesOfEverySizeAroundAChunkArriveWhole) {
  for (const uint64_t size : {uint64_t{0}, uint64_t{1}, kChunkBytes, kChunkBytes + 1, kCallBytes}) {
    must(write_private_file(file, content.substr(0, size), IfExists::kReplace));
    const v1::Attachment attachment = deliver(must(alice.attachments().upload(file)));
    EXPECT_EQ(attachment.name(), "报告.bin");
    must(bob.attachments().download(attachment, copy));
    EXPECT_TRUE(failed_with(bob.attachments().download(attachment, copy), kFileError));
    EXPECT_TRUE(must(read_file(copy)) == content.substr(0, size)) << size;
    fs::remove(copy);
  }
}

TEST_F(SdkAttachments, BothTransfersResumeWhereTheyWereWhenTheGatewayWasKilled) {
  const v1::Attachment prepared = must(sdk::Attachments::prepare(file));
  EXPECT_TRUE(
      failed_with(impatient(alice).upload_prepared(file, prepared, killing_after_one_call()),
                  sdk::kUnreachable));
  gateway.restart();
  EXPECT_TRUE(
      failed_with(alice.send({.to = "bob", .attachments = {prepared}}), reason::kUploadUnfinished));
  must(alice.attachments().upload_prepared(file, prepared, noting_start()));
  EXPECT_EQ(start, kCallBytes);

  const v1::Attachment attachment = deliver(prepared);
  EXPECT_TRUE(failed_with(impatient(bob).download(attachment, copy, killing_after_one_call()),
                          sdk::kUnreachable));
  EXPECT_FALSE(fs::exists(copy));
  gateway.restart();
  must(bob.attachments().download(attachment, copy, noting_start()));
  EXPECT_EQ(start, kCallBytes);
  expect_only_the_copy();
}

TEST_F(SdkAttachments, APatientTransferRidesOutACrash) {
  const auto crash = [&](uint64_t bytes) {
    if (bytes == kCallBytes) {
      gateway.kill();
      gateway.restart();
    }
    return Status();
  };
  must(bob.attachments().download(deliver(must(alice.attachments().upload(file, crash))), copy,
                                  crash));
  expect_only_the_copy();
}

TEST_F(SdkAttachments, AFileThatChangesBetweenAttemptsOrDuringOneHasNoOtherChunkSent) {
  const sdk::Attachments attachments = alice.attachments();
  const v1::Attachment prepared = must(sdk::Attachments::prepare(file));
  EXPECT_TRUE(
      failed_with(attachments.upload_prepared(file, prepared, pause_after_one_call), kPaused));
  const auto resume = [&](const sdk::Attachments::OnProgress& on_progress = {}) {
    return attachments.upload_prepared(file, prepared, on_progress);
  };
  for (const uint64_t offset : {uint64_t{0}, content.size() - 1}) {
    flip_byte(file, offset);
    EXPECT_TRUE(failed_with(resume(), sdk::kFileChanged));
    flip_byte(file, offset);
  }
  fs::resize_file(file, content.size() + 1);
  EXPECT_TRUE(failed_with(resume(), sdk::kFileChanged));
  fs::resize_file(file, content.size());

  const auto meddle = [&](uint64_t) {
    flip_byte(file, kCallBytes);
    return Status();
  };
  EXPECT_TRUE(failed_with(resume(meddle), sdk::kFileChanged));
  flip_byte(file, kCallBytes);
  must(resume(noting_start()));
  EXPECT_EQ(start, kCallBytes);
  must(bob.attachments().download(deliver(prepared), copy));
  expect_only_the_copy();
}

TEST_F(SdkAttachments, ADownloadWhosePiecesWereSpoiltOnDiskStartsOver) {
  const v1::Attachment attachment = deliver(must(alice.attachments().upload(file)));
  EXPECT_TRUE(
      failed_with(bob.attachments().download(attachment, copy, pause_after_one_call), kPaused));
  const fs::path part = files_in(downloads).at(0);
  fs::resize_file(part, kCallBytes - 7);
  flip_byte(part, 100);
  must(bob.attachments().download(attachment, copy));
  expect_only_the_copy();
}

TEST_F(SdkAttachments, OnlyAnAddresseeGetsItAndOnlyWhatTheSenderSigned) {
  v1::Attachment attachment = deliver(must(alice.attachments().upload(file)));
  EXPECT_TRUE(failed_with(enrol({"carol", "phone"}).attachments().download(attachment, copy),
                          reason::kUnknownAttachment));
  attachment.mutable_digest()->front() ^= 1;
  EXPECT_TRUE(failed_with(bob.attachments().download(attachment, copy), reason::kBadChunk));
  EXPECT_TRUE(files_in(downloads).empty());
}

TEST_F(SdkAttachments, ABackendSendsAndGetsThemForADeviceInGatewayCustody) {
  const sdk::Address bot{"bot", "main"};
  const sdk::Backend backend(gateway.add_backend("acme"));
  must(backend.directory().add_held_device(bot));
  must(backend.send(bot,
                    {.to = "bot", .attachments = {must(backend.attachments(bot).upload(file))}}));
  Collected got;
  must(backend.receive({bot}, got.handlers(), {.caught_up = true}));
  must(backend.attachments(bot).download(got.messages.at(0).attachments.at(0), copy));
  expect_only_the_copy();
}

TEST_F(SdkAttachments, WhatIsMissingTooLargeOrNoFileIsRefusedAndAnOddNameLeftOut) {
  for (const fs::path& path : {uploads.path() / "missing", uploads.path(), fs::path("/dev/zero")}) {
    EXPECT_TRUE(failed_with(alice.attachments().upload(path), kFileError)) << path;
  }
  const fs::path odd = uploads.path() / "\xff.txt";
  must(write_private_file(odd, {}, IfExists::kFail));
  EXPECT_EQ(deliver(must(alice.attachments().upload(odd))).name(), "");
  fs::resize_file(odd, envelope::kMaxAttachmentBytes + 1);
  EXPECT_TRUE(failed_with(alice.attachments().upload(odd), reason::kTooLarge));
}

TEST(SdkDownload, ChunksThatAreCutShortOrOutOfOrderMakeNoFile) {
  const ScratchDir folder;
  const Bytes content = random_bytes(3 * kChunkBytes);
  const fs::path path = folder.path() / "file";
  must(write_private_file(path, content, IfExists::kFail));
  const v1::Attachment attachment = must(sdk::Attachments::prepare(path));
  const envelope::Chunks chunks =
      envelope::seal_chunks(must(engine::Engine::create()), attachment, 0, content);
  fs::remove(path);

  const auto download = [&](const std::vector<int>& order) {
    const StandIn server([&](const std::string&, const Bytes& bytes) {
      v1::GetChunksRequest request;
      request.ParseFromString(bytes);
      v1::GetChunksResponse response;
      for (size_t i = request.first_chunk(); i < order.size(); ++i)
        *response.add_chunks() = chunks[order[i]];
      return response.SerializeAsString();
    });
    v1::Credential credential;
    *credential.mutable_contact() = server.contact();
    return sdk::Backend(credential).attachments({"bob", "phone"}).download(attachment, path);
  };
  for (const std::vector<int>& order : {std::vector{0, 1}, {0, 2, 1}, {0, 1, 1}, {0, 1, 2, 2}}) {
    EXPECT_TRUE(failed_with(download(order), reason::kBadChunk));
    EXPECT_TRUE(files_in(folder).empty());
  }
  EXPECT_TRUE(succeeded(download({0, 1, 2})));
}

}  // namespace
}  // namespace smgate::test
