#pragma once

// The load generator's mail: making it, and checking what came.

#include "tools/trial/population.h"
#include "tools/trial/report.h"

namespace smgate::tools {

/// A message's way to one device.
struct Leg {
  size_t recipient = 0;
  envelope::ReceiptValue receipt{};

  // Written by the thread that reads the recipient's mailbox.
  Instant delivered_at{};
  v1::Delivery delivery{};
  // By the one that reads the sender's.
  bool answered = false;
};

/// One message, and what became of it.
struct Parcel {
  size_t number = 0;  ///< Gives its id and its content.
  size_t sender = 0;
  const LoadGroup* group = nullptr;
  std::vector<Leg> legs;  ///< In order of recipient.
  v1::Submission submission;

  // Written by the thread that sends it.
  Instant sent_at{};
  bool accepted = false;
};

/// The number of the parcel that has this id, or `SIZE_MAX`.
size_t number_of_parcel(ByteView message_id);

/// Makes and checks the messages among a population. Thread-safe.
class Workload {
 public:
  Workload(const engine::Engine& engine, const Population& population, const LoadOptions& options)
      : engine_(engine), population_(population), options_(options) {}

  const Population& population() const { return population_; }
  const LoadOptions& options() const { return options_; }

  /// `count` parcels, numbered from `first`, each from a random sender to another user or to a
  /// group. The tenants take turns, unless one is named.
  std::vector<Parcel> address(size_t first, size_t count, std::optional<size_t> tenant = {}) const;
  /// An envelope that cannot be sealed stays empty, and so is counted when the gateway refuses it.
  void seal(std::span<Parcel> parcels) const;
  /// Opens every delivery, and compares it with what was sent.
  Tally check(std::span<const Parcel> parcels) const;

 private:
  const engine::Engine& engine_;
  const Population& population_;
  const LoadOptions& options_;
};

}  // namespace smgate::tools
