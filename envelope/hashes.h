#pragma once

// Every hash input of docs/envelope.md, each written once, for both sealing and opening.

#include <vector>

#include "engine/engine.h"
#include "envelope/types.h"
#include "smgate/v1/envelope.pb.h"

namespace smgate::envelope {

/// Collects hash inputs, hashes them in one engine batch, and gives the results back in the same
/// order. It borrows headers, bodies, keys and plain inputs until `run`, and so copies no secret.
class HashBatch {
 public:
  /// Wipes the results, since a receipt is secret until its envelope has passed every check.
  ~HashBatch();

  void add_digest(ByteView header, ByteView body);
  void add_header_hash(ByteView header);
  void add_key_commitment(ByteView message_id, const engine::Sm4Key& key);
  void add_binding(ByteView digest, const v1::Capsule& capsule);
  void add_check(ByteView digest, const v1::Capsule& capsule);
  /// Unlabelled: a salt, to give its receipt, or a receipt, to give its hash.
  void add_plain(ByteView bytes);

  void run(const engine::Engine& engine);
  const engine::Digest& next() { return jobs_[taken_++].digest; }

 private:
  friend class IntegrityBatch;

  /// A piece of an input: borrowed, or a stretch of the pool, which may move until `run`.
  struct Piece {
    ByteView borrowed;
    size_t pool_begin = 0;
    size_t pool_end = 0;
  };

  engine::Pieces pieces_of(size_t input) const;
  void begin(std::string_view label);
  void copy(ByteView bytes);
  void copy_field(ByteView bytes);
  void borrow_field(ByteView bytes);
  void copy_place(ByteView digest, const v1::Capsule& capsule);

  Bytes pool_;
  std::vector<std::array<Piece, std::tuple_size_v<engine::Pieces>>> inputs_;
  size_t piece_ = 0;  ///< The piece of the last input that is being written.
  std::vector<engine::DigestJob> jobs_;
  size_t taken_ = 0;
};

/// Compares envelopes with the hashes that they carry, in one engine batch, and gives the verdicts
/// back in the same order. The batch may run on a GPU, so it takes none of the secret inputs.
class IntegrityBatch {
 public:
  /// The envelope's digest, and then each capsule's check. All must be of the right size.
  void add(const v1::Envelope& envelope);

  void run(const engine::Engine& engine);
  bool next_is_intact() { return jobs_[taken_++].intact; }

 private:
  HashBatch inputs_;
  std::vector<engine::IntegrityJob> jobs_;
  size_t taken_ = 0;
};

/// What a sender's receipt key authenticates to give one device's salt.
Bytes salt_input(const v1::Address& sender, ByteView message_id, const v1::Address& recipient);

}  // namespace smgate::envelope
