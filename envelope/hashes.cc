#include "envelope/hashes.h"

#include <endian.h>

#include <bit>

#include "base/byte_io.h"

namespace smgate::envelope {
namespace {

using namespace std::literals;

std::array<uint8_t, 4> big_endian(size_t value) {
  return std::bit_cast<std::array<uint8_t, 4>>(htobe32(static_cast<uint32_t>(value)));
}

}  // namespace

HashBatch::~HashBatch() {
  for (engine::DigestJob& job : jobs_) wipe(job.digest.data(), job.digest.size());
}

void HashBatch::add_digest(ByteView header, ByteView body) {
  begin("smgate/v1/digest");
  borrow_field(header);
  borrow_field(body);
}

void HashBatch::add_header_hash(ByteView header) {
  begin("smgate/v1/header");
  borrow_field(header);
}

void HashBatch::add_key_commitment(ByteView message_id, const engine::Sm4Key& key) {
  begin("smgate/v1/key");
  copy_field(message_id);
  borrow_field(key.expose());
}

void HashBatch::add_binding(ByteView digest, const v1::Capsule& capsule) {
  begin("smgate/v1/binding");
  copy_place(digest, capsule);
}

void HashBatch::add_check(ByteView digest, const v1::Capsule& capsule) {
  begin("smgate/v1/check");
  copy_place(digest, capsule);
  copy_field(capsule.ciphertext());
  copy_field(capsule.receipt_hash());
}

void HashBatch::add_plain(ByteView bytes) { inputs_.emplace_back()[0].borrowed = bytes; }

void HashBatch::run(const engine::Engine& engine) {
  jobs_.resize(inputs_.size());
  for (size_t i = 0; i < jobs_.size(); ++i) jobs_[i].message = pieces_of(i);
  engine.digest(jobs_);
}

engine::Pieces HashBatch::pieces_of(size_t input) const {
  const ByteView pool = pool_;
  engine::Pieces pieces;
  std::ranges::transform(inputs_[input], pieces.begin(), [&](const Piece& piece) {
    const size_t pooled = piece.pool_end - piece.pool_begin;
    return pooled == 0 ? piece.borrowed : ByteView(pool.subspan(piece.pool_begin, pooled));
  });
  return pieces;
}

void HashBatch::begin(std::string_view label) {
  inputs_.emplace_back();
  piece_ = 0;
  copy_field(label);
}

void HashBatch::copy(ByteView bytes) {
  Piece& piece = inputs_.back().at(piece_);
  if (piece.pool_begin == piece.pool_end) piece.pool_begin = pool_.size();
  pool_.append(bytes.chars());
  piece.pool_end = pool_.size();
}

void HashBatch::copy_field(ByteView bytes) {
  copy(big_endian(bytes.size()));
  copy(bytes);
}

void HashBatch::borrow_field(ByteView bytes) {
  copy(big_endian(bytes.size()));
  inputs_.back().at(piece_ + 1).borrowed = bytes;
  piece_ += 2;
}

void HashBatch::copy_place(ByteView digest, const v1::Capsule& capsule) {
  copy_field(digest);
  copy_field(capsule.recipient().user());
  copy_field(capsule.recipient().device());
  copy_field(big_endian(capsule.key_version()));
}

void IntegrityBatch::add(const v1::Envelope& envelope) {
  inputs_.add_digest(envelope.header(), envelope.body());
  jobs_.push_back({.expected = engine::Digest::prefix_of(envelope.digest())});
  for (const v1::Capsule& capsule : envelope.capsules()) {
    inputs_.add_check(envelope.digest(), capsule);
    jobs_.push_back({.expected = engine::Digest::prefix_of(capsule.check())});
  }
}

void IntegrityBatch::run(const engine::Engine& engine) {
  for (size_t i = 0; i < jobs_.size(); ++i) jobs_[i].message = inputs_.pieces_of(i);
  engine.check(jobs_);
}

Bytes salt_input(const v1::Address& sender, ByteView message_id, const v1::Address& recipient) {
  return ByteWriter()
      .field("smgate/v1/salt"sv)
      .field(sender.user())
      .field(sender.device())
      .field(message_id)
      .field(recipient.user())
      .field(recipient.device())
      .take();
}

}  // namespace smgate::envelope
