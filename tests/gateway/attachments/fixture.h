#pragma once

#include <fstream>

#include "base/await.h"
#include "envelope/attachment.h"
#include "tests/gateway/directory/fixture.h"
#include "tests/support/eventually.h"

namespace smgate::test {

/// A file that a client has encrypted.
struct SealedFile {
  Bytes content;
  v1::Attachment attachment;
  envelope::Chunks chunks;
};

/// The rig, and short ways to upload and download.
class AttachmentRig : public DirectoryRig {
 protected:
  template <class Response>
  using Reply = Result<gateway::Attachments::Reply<Response>>;

  /// With `chunks` chunks, the last of them short.
  SealedFile make_file(size_t chunks) const {
    SealedFile file{random_bytes(chunks * envelope::kChunkBytes - 1000)};
    file.attachment.set_id(random_bytes(16));
    file.attachment.set_key(random_bytes(16));
    file.attachment.set_size(file.content.size());
    file.attachment.set_digest(random_bytes(32));
    file.chunks = envelope::seal_chunks(engine, file.attachment, 0, file.content);
    return file;
  }

  Result<v1::BeginUploadResponse> begin(const gateway::Caller& caller, const Phone& as,
                                        const SealedFile& file) {
    v1::BeginUploadRequest request;
    *request.mutable_uploader() = as.address;
    request.set_id(file.attachment.id());
    request.set_size(file.attachment.size());
    SMGATE_ASSIGN(auto reply, await<Reply<v1::BeginUploadResponse>>([&](const auto& done) {
                    services().attachments.begin_upload(caller, request, done);
                  }));
    return reply.response;
  }

  static v1::PutChunksRequest chunks_of(const Phone& as, const SealedFile& file, int first,
                                        int count) {
    v1::PutChunksRequest request;
    *request.mutable_uploader() = as.address;
    request.set_id(file.attachment.id());
    request.set_first_chunk(static_cast<uint32_t>(first));
    request.mutable_chunks()->Add(file.chunks.begin() + first, file.chunks.begin() + first + count);
    return request;
  }

  /// The next chunk.
  Result<uint32_t> put(const gateway::Caller& caller, const v1::PutChunksRequest& request) {
    SMGATE_ASSIGN(auto reply, await<Reply<v1::PutChunksResponse>>([&](const auto& done) {
                    services().attachments.put_chunks(caller, request, done);
                  }));
    return reply.response.next_chunk();
  }

  SealedFile upload(const Phone& phone, int chunks) {
    SealedFile file = make_file(static_cast<size_t>(chunks));
    must(begin(session(phone), phone, file));
    for (int next = 0; next < chunks; next += 48) {
      must(put(session(phone), chunks_of(phone, file, next, std::min(48, chunks - next))));
    }
    return file;
  }

  Reply<v1::GetChunksResponse> get(const gateway::Caller& caller, const Phone& as,
                                   const SealedFile& file, uint32_t first = 0, uint32_t most = 0) {
    v1::GetChunksRequest request;
    *request.mutable_reader() = as.address;
    request.set_id(file.attachment.id());
    request.set_first_chunk(first);
    request.set_max_chunks(most);
    return await<Reply<v1::GetChunksResponse>>(
        [&](const auto& done) { services().attachments.get_chunks(caller, request, done); });
  }

  /// "whole", or the reason that it is not.
  std::string download(const Phone& phone, const SealedFile& file) {
    Bytes content;
    for (uint32_t next = 0; next < envelope::chunk_count(file.content.size()); next += 48) {
      const auto reply = get(session(phone), phone, file, next);
      if (!reply) return reply.error().reason;
      content += must(open_chunks(file, next, reply->response));
    }
    return content == file.content ? "whole" : "different";
  }

  Result<Bytes> open_chunks(const SealedFile& file, uint32_t first,
                            const v1::GetChunksResponse& response) const {
    return envelope::open_chunks(engine, file.attachment, first, response.chunks());
  }

  v1::Submission naming(const Phone& from, const std::string& to, const SealedFile& file) {
    return seal(from, to, "see the file", {}, {file.attachment});
  }

  std::vector<std::filesystem::path> stored_files(std::string_view extension = ".chunks") const {
    std::vector<std::filesystem::path> found;
    for (const auto& file : std::filesystem::recursive_directory_iterator(scratch.path())) {
      if (file.path().extension() == extension) found.push_back(file);
    }
    return found;
  }

  static void flip_byte(const std::filesystem::path& path, std::streamoff at) {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(at).get();
    ASSERT_TRUE(file.seekp(at).put(static_cast<char>(~byte)).flush());
  }
};

}  // namespace smgate::test
