#include "sdk/cpp/crypto.h"

#include "envelope/header.h"
#include "sdk/cpp/internal/batches.h"

namespace smgate::sdk {

using internal::call_in_batches;
using internal::Caller;

std::vector<Result<v1::Envelope>> Crypto::seal(std::span<const v1::Draft> drafts) const {
  return call_in_batches<v1::Envelope, v1::SealResponse>(Caller(connection_), "CryptoService/Seal",
                                                         drafts, &v1::SealRequest::mutable_drafts,
                                                         &v1::SealResult::envelope);
}

std::vector<Result<v1::OpenedMessage>> Crypto::open(std::span<const v1::OpenItem> items) const {
  return call_in_batches<v1::OpenedMessage, v1::OpenResponse>(
      Caller(connection_), "CryptoService/Open", items, &v1::OpenRequest::mutable_items,
      &v1::OpenResult::opened);
}

std::vector<Result<v1::Decapsulation>> Crypto::decapsulate(
    std::span<const v1::OpenItem> items) const {
  return call_in_batches<v1::Decapsulation, v1::DecapsulateResponse>(
      Caller(connection_), "CryptoService/Decapsulate", items,
      &v1::DecapsulateRequest::mutable_items, &v1::DecapsulateResult::decapsulation);
}

std::vector<Result<Bytes>> Crypto::sign(std::span<const v1::SignItem> items) const {
  return call_in_batches<Bytes, v1::SignResponse>(Caller(connection_), "CryptoService/Sign", items,
                                                  &v1::SignRequest::mutable_items,
                                                  &v1::SignResult::signature);
}

std::vector<Result<v1::Decryption>> Crypto::decrypt(std::span<const v1::DecryptItem> items) const {
  return call_in_batches<v1::Decryption, v1::DecryptResponse>(
      Caller(connection_), "CryptoService/Decrypt", items, &v1::DecryptRequest::mutable_items,
      &v1::DecryptResult::decryption);
}

std::vector<Status> Crypto::verify(std::span<const v1::VerifyItem> items) const {
  const auto verdict = [](const v1::VerifyResult& result) {
    return result.valid() ? Status() : reason::kBadSignature("The signature does not verify.");
  };
  return call_in_batches<void, v1::VerifyResponse>(Caller(connection_), "CryptoService/Verify",
                                                   items, &v1::VerifyRequest::mutable_items,
                                                   verdict);
}

std::vector<Result<Bytes>> Crypto::encrypt(std::span<const v1::EncryptItem> items) const {
  return call_in_batches<Bytes, v1::EncryptResponse>(Caller(connection_), "CryptoService/Encrypt",
                                                     items, &v1::EncryptRequest::mutable_items,
                                                     &v1::EncryptResult::ciphertext);
}

std::vector<Result<Bytes>> Crypto::digest(std::span<const Bytes> messages) const {
  return call_in_batches<Bytes, v1::DigestResponse>(Caller(connection_), "CryptoService/Digest",
                                                    messages, &v1::DigestRequest::mutable_messages,
                                                    &v1::DigestResult::digest);
}

Result<v1::NamedKey> Crypto::create_key(const v1::CreateKeyRequest& request) const {
  SMGATE_TRY(envelope::check_name("key", request.name()));
  SMGATE_ASSIGN(
      const auto response,
      Caller(connection_).call<v1::CreateKeyResponse>("CryptoService/CreateKey", request));
  return response.key();
}

Result<std::vector<v1::NamedKey>> Crypto::list_keys() const {
  return Caller(connection_)
      .list("CryptoService/ListKeys", v1::ListKeysRequest(), &v1::ListKeysResponse::keys);
}

Status Crypto::delete_key(const std::string& name) const {
  SMGATE_TRY(envelope::check_name("key", name));
  v1::DeleteKeyRequest request;
  request.set_name(name);
  SMGATE_TRY(Caller(connection_).call<v1::DeleteKeyResponse>("CryptoService/DeleteKey", request));
  return {};
}

}  // namespace smgate::sdk
