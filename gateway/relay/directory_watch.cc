#include "gateway/relay/directory_watch.h"

#include "base/byte_io.h"
#include "base/encoding.h"
#include "gateway/directory/registrar.h"

namespace smgate::gateway {
namespace {

/// A page ends with the change that reaches this, or fills the stream's buffer.
constexpr size_t kChangePageBytes = 256 * kKiB;
/// What a queued response costs beside its bytes.
constexpr size_t kChangePageOverhead = 256;

}  // namespace

Status DirectoryWatch::take(const ArenaPtr<v1::WatchDirectoryRequest>& request,
                            size_t /*wire_bytes*/) {
  SMGATE_TRY(caller().require_all_users());
  const Directory::Revisions now = directory().revisions();
  if (!request->cursor().empty()) {
    const Bytes bytes = from_hex(request->cursor()).value_or(Bytes());
    ByteReader reader(bytes);
    const Cursor given{reader.u64(), reader.u64()};
    if (reader.rest().size() != origin().size()) {
      return reason::kBadRequest("The cursor is not one that the gateway gave; leave it empty.");
    }
    if (bytes.ends_with(origin()) && std::max(given.sent, given.began) <= now.head &&
        !given.is_behind(now)) {
      cursor_ = given;
    }
  }
  from_start_ = !cursor_;
  if (from_start_) cursor_ = Cursor{.began = now.head};
  directory().watch(*this);
  return {};
}

void DirectoryWatch::advance() {
  for (bool sent = cursor_.has_value(); sent && is_open() && has_room();) sent = send_page();
}

void DirectoryWatch::on_change() {
  post([] {});
}

bool DirectoryWatch::send_page() {
  v1::WatchDirectoryResponse response;
  Cursor next = *cursor_;
  size_t bytes = 0;
  const auto now = directory().visit_since(next.sent, [&](const Directory::Entry& entry) {
    next.sent = std::visit([](const auto& subject) { return subject->revision; }, entry);
    v1::DirectoryChange change;
    if (const auto* user = std::get_if<UserRef>(&entry)) {
      *change.mutable_user() = (*user)->to_proto();
    } else if (const Group& group = *std::get<GroupRef>(entry); !group.deleted) {
      *change.mutable_group() = describe(group);
    } else if (group.revision > next.began) {
      change.set_deleted_group(group.id);
    } else {
      return true;
    }
    bytes += change.ByteSizeLong();
    *response.add_changes() = std::move(change);
    return bytes < std::min(kChangePageBytes, room());
  });
  if (cursor_->is_behind(now)) {
    abort(reason::kDirectoryChanged(
        "The stream fell too far behind; watch again, and the whole directory will be sent."));
    return false;
  }
  if (caught_up_ && response.changes().empty()) return false;

  cursor_ = next;
  response.set_cursor(to_hex(ByteWriter().u64(next.sent).u64(next.began).raw(origin()).view()));
  response.set_from_start(std::exchange(from_start_, false));
  response.set_caught_up(!caught_up_ && next.sent == now.head);
  caught_up_ |= response.caught_up();
  hold(bytes + kChangePageOverhead);
  write(response, bytes + kChangePageOverhead);
  return true;
}

Bytes DirectoryWatch::origin() const {
  return ByteWriter()
      .u64(context().store.mail().epoch())
      .u64(number_of(caller().tenant->id()))
      .take();
}

}  // namespace smgate::gateway
