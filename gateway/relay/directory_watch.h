#pragma once

#include "gateway/relay/relay_stream.h"

namespace smgate::gateway {

/// One WatchDirectory call. It queues nothing: whenever it has room, it reads on in the directory's
/// history from where it had got to.
class DirectoryWatch final
    : public RelayStream<v1::WatchDirectoryRequest, v1::WatchDirectoryResponse>,
      private Directory::Watcher {
 public:
  using RelayStream::RelayStream;

 private:
  struct Cursor {
    uint64_t sent = 0;   ///< The last revision passed.
    uint64_t began = 0;  ///< The client has never heard of a group that was deleted by then.

    /// Whether the client could have missed a deletion that the directory has forgotten.
    bool is_behind(const Directory::Revisions& now) const {
      return std::max(sent, began) < now.horizon;
    }
  };

  Status take(const ArenaPtr<v1::WatchDirectoryRequest>& request, size_t wire_bytes) override;
  void advance() override;
  bool is_idle() const override { return true; }
  bool wants_request() const override { return !cursor_; }
  void detach() override { directory().unwatch(*this); }
  void on_change() override;

  /// False if there was nothing to send.
  bool send_page();
  /// What a cursor ends with: it holds only for this tenant, in this history of the store.
  Bytes origin() const;
  const Directory& directory() const { return caller().tenant->directory(); }

  std::optional<Cursor> cursor_;
  bool from_start_ = false;  ///< And it is yet to be said.
  bool caught_up_ = false;
};

}  // namespace smgate::gateway
