#pragma once

#include "envelope/errors.h"
#include "gateway/config/config.h"

namespace smgate::gateway {

/// Keeps a response that has a result for each item within the 4 MiB that a gRPC client takes by
/// default. Every item is sure of room for a reason, and errors come before bulk for the rest.
class ResponseRoom {
 public:
  explicit ResponseRoom(int items)
      : left_(kLimit - std::min(kLimit, static_cast<size_t>(items) * kBareResult)) {}

  /// Takes room for `subject` as one item's result, if there is any.
  bool admits(const google::protobuf::MessageLite& subject) {
    return take(subject.ByteSizeLong(), kKeptForErrors);
  }

  /// Without its sentence if room is short.
  v1::Error error(const Error& cause) { return brief(cause, 0); }
  /// For an error that may be repeated for every item, and so must leave room for the others.
  v1::Error repeated_error(const Error& cause) { return brief(cause, kKeptForErrors); }

  /// Fills `slot` with what a call has changed: all of it, or else its id, or else nothing.
  template <class Subject>
  void report(Subject subject, Subject& slot) {
    if (admits(subject)) {
      slot = std::move(subject);
    } else if (take(subject.id().size() + 3, kKeptForErrors)) {
      slot.set_id(subject.id());
    }
  }

  /// The result of looking up an item that there is no room for.
  v1::Error overflow() {
    return repeated_error(reason::kTooLarge("The response is full; ask for this item again."));
  }

 private:
  static constexpr size_t kLimit = 4 * kMiB - kKiB;
  static constexpr size_t kKeptForErrors = 256 * kKiB;
  static constexpr size_t kFraming = 8;
  static constexpr size_t kBareResult = 32;  ///< A code, the longest reason, and their framing.

  bool take(size_t bytes, size_t leaving) {
    const size_t extra = std::max(bytes + kFraming, kBareResult) - kBareResult;
    if (extra > 0 && extra + leaving > left_) return false;
    left_ -= extra;
    return true;
  }

  v1::Error brief(const Error& cause, size_t leaving) {
    v1::Error error = envelope::to_proto(cause);
    if (!take(error.ByteSizeLong(), leaving)) error.clear_message();
    return error;
  }

  size_t left_;
};

}  // namespace smgate::gateway
