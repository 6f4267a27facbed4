#include "sdk/cpp/attachments.h"

#include <fcntl.h>

#include "base/encoding.h"
#include "envelope/attachment.h"
#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/link.h"
#include "sdk/cpp/internal/open_file.h"
#include "sdk/cpp/internal/shared_engine.h"

namespace smgate::sdk {
namespace {

namespace fs = std::filesystem;
using envelope::kChunkBytes;
using internal::Caller;
using internal::OpenFile;

/// Enough to fill the engine's lanes. Several copies of a call's bytes are alive at once, and an
/// allocator may keep several times that, so the 48 that the gateway allows would pass 64 MiB.
constexpr uint32_t kChunksPerCall = 16;

/// A file, seen as the chunks of one attachment, and the digests of the first so many of them.
class ChunkedFile {
 public:
  static Result<ChunkedFile> open(const fs::path& path, int flags, v1::Attachment attachment) {
    SMGATE_ASSIGN(engine::Engine engine, internal::shared_engine());
    // Without O_NONBLOCK, opening a pipe would wait for ever before it could be refused.
    SMGATE_ASSIGN(OpenFile file, OpenFile::open(path, flags | O_NONBLOCK));
    return ChunkedFile(std::move(engine), std::move(file), std::move(attachment));
  }

  const OpenFile& file() const { return file_; }
  v1::Attachment& attachment() { return attachment_; }
  uint32_t count() const { return envelope::chunk_count(attachment_.size()); }
  uint64_t bytes_before(uint32_t index) const {
    return std::min(index * kChunkBytes, attachment_.size());
  }

  uint32_t hashed() const { return static_cast<uint32_t>(digests_.size() / engine::Digest::kSize); }
  /// Once every chunk is hashed.
  Bytes digest() const {
    return envelope::attachment_digest(engine_, attachment_.id(), attachment_.size(), digests_)
        .copy();
  }

  /// Forgets the digests, and learns those of the chunks before `end` from the file.
  Status hash_up_to(uint32_t end) {
    digests_.clear();
    while (hashed() < end) {
      SMGATE_ASSIGN(const envelope::Chunks chunks,
                    seal(hashed(), std::min(end - hashed(), kChunksPerCall)));
      add_digests(chunks);
    }
    return {};
  }

  /// Encrypts chunks that are hashed. A nonce must serve one plaintext, so they have to be the
  /// same.
  Result<envelope::Chunks> seal_again(uint32_t first, uint32_t chunks_wanted) const {
    SMGATE_ASSIGN(envelope::Chunks chunks, seal(first, chunks_wanted));
    size_t offset = first * engine::Digest::kSize;
    for (const v1::Chunk& chunk : chunks) {
      if (digests_.compare(offset, engine::Digest::kSize, chunk.digest()) != 0) return changed();
      offset += engine::Digest::kSize;
    }
    return chunks;
  }

  /// Checks, decrypts and writes the chunks that follow those hashed.
  Status append(const envelope::Chunks& chunks) {
    SMGATE_ASSIGN(const Bytes pieces,
                  envelope::open_chunks(engine_, attachment_, hashed(), chunks));
    SMGATE_TRY(file_.write(bytes_before(hashed()), pieces));
    add_digests(chunks);
    return {};
  }

  Error changed() const {
    return kFileChanged(file_.path().string() +
                        " has changed since its upload began; upload it afresh.");
  }

 private:
  ChunkedFile(engine::Engine engine, OpenFile file, v1::Attachment attachment)
      : engine_(std::move(engine)), file_(std::move(file)), attachment_(std::move(attachment)) {}

  Result<envelope::Chunks> seal(uint32_t first, uint32_t chunks) const {
    const size_t size = bytes_before(first + chunks) - bytes_before(first);
    SMGATE_ASSIGN(const Bytes pieces, file_.read(bytes_before(first), size));
    if (pieces.size() != size) return changed();
    return envelope::seal_chunks(engine_, attachment_, first, pieces);
  }

  void add_digests(const envelope::Chunks& chunks) {
    for (const v1::Chunk& chunk : chunks) digests_ += chunk.digest();
  }

  engine::Engine engine_;
  OpenFile file_;
  v1::Attachment attachment_;
  Bytes digests_;
};

/// The first pass over a new attachment.
Result<ChunkedFile> hash_new_file(const fs::path& path, uint64_t most_bytes) {
  SMGATE_ASSIGN(ChunkedFile source, ChunkedFile::open(path, O_RDONLY, {}));
  SMGATE_ASSIGN(const uint64_t size, source.file().size());
  if (size > most_bytes) {
    return reason::kTooLarge(path.string() + " is too large: an attachment may have " +
                             std::to_string(most_bytes) + " bytes at most.");
  }
  v1::Attachment& attachment = source.attachment();
  attachment.set_id(random_bytes(envelope::AttachmentId::kSize));
  attachment.set_key(random_bytes(engine::Sm4Key::kSize));
  attachment.set_size(size);
  // A name that is not UTF-8 would keep every reader from parsing the message.
  if (const std::string name = path.filename(); envelope::check_name("file", name, name.size())) {
    attachment.set_name(name);
  }
  SMGATE_TRY(source.hash_up_to(source.count()));
  attachment.set_digest(source.digest());
  return source;
}

/// The calls that move one attachment.
class Transfer {
 public:
  Transfer(const Connection& connection, const Address& device,
           const Attachments::OnProgress& on_progress)
      : caller_(connection), device_(device), on_progress_(on_progress) {}

  Status upload(ChunkedFile& source) {
    SMGATE_TRY(caller_.persist([this] { return caller_.learn_limits(); }));
    constexpr uint32_t kChunkOnWire = kChunkBytes + 512;
    const uint32_t most =
        std::clamp(caller_.limits().max_batch_bytes() / kChunkOnWire, 1U, kChunksPerCall);
    SMGATE_ASSIGN(uint32_t next, begin(source.attachment()));
    v1::PutChunksRequest request;
    *request.mutable_uploader() = internal::to_proto(device_);
    request.set_id(source.attachment().id());
    while (next < source.count()) {
      SMGATE_TRY(report(source.bytes_before(next)));
      request.set_first_chunk(next);
      SMGATE_ASSIGN(*request.mutable_chunks(),
                    source.seal_again(next, std::min(most, source.count() - next)));
      SMGATE_ASSIGN(const auto response,
                    caller_.call<v1::PutChunksResponse>("AttachmentService/PutChunks", request));
      if (response.next_chunk() <= next) return kBadAnswer("The gateway stored no chunk.");
      next = response.next_chunk();
    }
    return report(source.attachment().size());
  }

  /// Keeps the first chunks of the file, and fetches the rest. Gives whether the whole is right.
  Result<bool> download(ChunkedFile& target, uint32_t chunks_kept) {
    SMGATE_TRY(target.file().truncate(target.bytes_before(chunks_kept)));
    SMGATE_TRY(target.hash_up_to(chunks_kept));
    v1::GetChunksRequest request;
    SMGATE_ASSIGN(*request.mutable_reader(), internal::to_checked_proto(device_));
    request.set_id(target.attachment().id());
    request.set_max_chunks(kChunksPerCall);
    while (target.hashed() < target.count()) {
      SMGATE_TRY(report(target.bytes_before(target.hashed())));
      request.set_first_chunk(target.hashed());
      SMGATE_ASSIGN(const auto response,
                    caller_.call<v1::GetChunksResponse>("AttachmentService/GetChunks", request,
                                                        kChunksPerCall * kChunkBytes));
      if (response.chunks().empty()) return reason::kBadChunk("The attachment is cut short.");
      if (std::cmp_greater(response.chunks_size(), kChunksPerCall)) {
        return kBadAnswer("The gateway sent more chunks than were asked for.");
      }
      SMGATE_TRY(target.append(response.chunks()));
    }
    SMGATE_TRY(report(target.attachment().size()));
    return target.digest() == target.attachment().digest();
  }

 private:
  /// Gives the first chunk that the gateway lacks.
  Result<uint32_t> begin(const v1::Attachment& attachment) {
    v1::BeginUploadRequest request;
    SMGATE_ASSIGN(*request.mutable_uploader(), internal::to_checked_proto(device_));
    request.set_id(attachment.id());
    request.set_size(attachment.size());
    SMGATE_ASSIGN(const auto response,
                  caller_.call<v1::BeginUploadResponse>("AttachmentService/BeginUpload", request));
    return response.next_chunk();
  }

  Status report(uint64_t bytes) const { return on_progress_ ? on_progress_(bytes) : Status(); }

  Caller caller_;
  const Address& device_;
  const Attachments::OnProgress& on_progress_;
};

/// Fetches what a part file lacks. A crash may have spoilt what it has, which only the last check
/// shows, and then everything is fetched again.
Status complete(Transfer& transfer, ChunkedFile& part) {
  SMGATE_ASSIGN(const uint64_t size, part.file().size());
  const auto whole =
      static_cast<uint32_t>(std::min<uint64_t>(size / kChunkBytes, part.count() - 1));
  SMGATE_ASSIGN(bool right, transfer.download(part, whole));
  if (!right && whole > 0) {
    SMGATE_ASSIGN(right, transfer.download(part, 0));
  }
  if (!right) return reason::kBadChunk("The attachment is not the one that its sender signed.");
  return part.file().sync();
}

/// Gives a file its name, in a way that overwrites nothing and lasts through a power cut.
Status publish(const fs::path& part, const fs::path& file) {
  std::error_code error;
  fs::create_hard_link(part, file, error);
  if (error) return kFileError("Cannot make " + file.string() + ": " + error.message() + ".");
  fs::remove(part, error);
  SMGATE_ASSIGN(const OpenFile folder, OpenFile::open(file.parent_path() / ".", O_RDONLY));
  return folder.sync();
}

}  // namespace

Result<v1::Attachment> Attachments::upload(const fs::path& file,
                                           const OnProgress& on_progress) const {
  SMGATE_ASSIGN(const v1::Limits limits, connection_.limits());
  SMGATE_ASSIGN(ChunkedFile source, hash_new_file(file, std::min(limits.max_attachment_bytes(),
                                                                 envelope::kMaxAttachmentBytes)));
  SMGATE_TRY(Transfer(connection_, device_, on_progress).upload(source));
  return source.attachment();
}

Result<v1::Attachment> Attachments::prepare(const fs::path& file) {
  SMGATE_ASSIGN(ChunkedFile source, hash_new_file(file, envelope::kMaxAttachmentBytes));
  return source.attachment();
}

Status Attachments::upload_prepared(const fs::path& file, const v1::Attachment& attachment,
                                    const OnProgress& on_progress) const {
  SMGATE_TRY(envelope::check_attachment(attachment));
  SMGATE_ASSIGN(ChunkedFile source, ChunkedFile::open(file, O_RDONLY, attachment));
  SMGATE_ASSIGN(const uint64_t size, source.file().size());
  if (size != attachment.size()) return source.changed();
  SMGATE_TRY(source.hash_up_to(source.count()));
  if (source.digest() != attachment.digest()) return source.changed();
  return Transfer(connection_, device_, on_progress).upload(source);
}

Status Attachments::download(const v1::Attachment& attachment, const fs::path& file,
                             const OnProgress& on_progress) const {
  SMGATE_TRY(envelope::check_attachment(attachment));
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(file, ignored))) {
    return kFileError(file.string() + " exists already; choose another name.");
  }
  const fs::path path = file.parent_path() / (".smgate-" + to_hex(attachment.id()) + ".part");
  // A crash in `publish` leaves this name on a finished file, which must not be written to again.
  if (fs::hard_link_count(path, ignored) > 1) fs::remove(path, ignored);
  SMGATE_ASSIGN(ChunkedFile part,
                ChunkedFile::open(path, O_RDWR | O_CREAT | O_NOFOLLOW, attachment));
  SMGATE_TRY(part.file().lock_at_once());
  if (fs::hard_link_count(path, ignored) != 1) {
    return kFileError("Another thread or program has just downloaded this attachment; try again.");
  }

  Transfer transfer(connection_, device_, on_progress);
  Status status = complete(transfer, part);
  if (status) return publish(path, file);
  const bool hopeless =
      status.error().is(reason::kBadChunk) || status.error().is(reason::kUnknownAttachment);
  if (hopeless || fs::is_empty(path, ignored)) fs::remove(path, ignored);
  return status;
}

}  // namespace smgate::sdk
