#include "gateway/relay/interleaver.h"

#include "gateway/relay/mailroom.h"

namespace smgate::gateway {
namespace {

/// The mail of any more is read from the store when its turn comes.
constexpr size_t kMostEarlyCommits = 16;
constexpr size_t kMostHeldTransientBytes = 16 * kMiB;
constexpr size_t kFetchItems = 4096;
constexpr size_t kFetchBytes = 4 * kMiB;

}  // namespace

void Interleaver::take(const CommitLoop::Changes& changes) {
  const bool changed = changes.after.commits != changes.before.commits;
  Bulletin own{changed ? changes.after.commits : 0, changes.before.head, changes.after.head};
  own.settled = changes.settled;
  std::vector<Posted>& durable = own.posted.emplace();
  Sequence last = std::max(own.after, own.head == 0 ? confirmed_ : 0);
  for (const Posted& posted : changes.posted) {
    if (posted.sequence == 0) {
      own.transients.emplace_back(last, posted);
    } else {
      last = durable.emplace_back(posted).sequence;
    }
  }
  own.send(room_.workshop().context, *tenant_);
  take(std::move(own));
}

bool Interleaver::make_room_for_transient(size_t bytes) {
  if (transient_bytes_ >= kMostHeldTransientBytes) {
    room_.workshop().context.counters.fault(
        "transient_dropped", "Too many transient messages are waiting for the mail before them");
    return false;
  }
  transient_bytes_ += bytes;
  return true;
}

void Interleaver::take(Bulletin bulletin) {
  note_heard(bulletin.number);
  confirmed_ = std::max(confirmed_, bulletin.head);
  bool has_room = true;
  for (auto& [after, posted] : std::exchange(bulletin.transients, {})) {
    confirmed_ = std::max(confirmed_, after);
    // A letter's copies share its bytes, so they are kept or dropped together.
    if (posted.copy == 0) has_room = make_room_for_transient(posted.bytes());
    if (has_room) transients_.emplace(after, std::move(posted));
  }
  CommitLoop::Changes removals{std::exchange(bulletin.settled, {})};
  for (const auto& [mailbox, sequence] : removals.settled) {
    if (sequence > room_.published()) settled_early_.insert(sequence);
  }
  if (!removals.settled.empty()) room_.publish(removals);
  if (bulletin.head > bulletin.after && early_.size() < kMostEarlyCommits) {
    const Sequence after = bulletin.after;
    early_.emplace(after, std::move(bulletin));
  }
  advance();
}

void Interleaver::take(const Mark& mark) {
  confirmed_ = std::max(confirmed_, mark.head);
  advance();
  // News of what the last pulse showed has had a second to come. A stream that is yet to be offered
  // some of that mail would have nothing to recheck, so that waits.
  if (room_.published() < last_pulse_.head) return;
  if (heard_through_ < last_pulse_.commits) {
    heard_through_ = last_pulse_.commits;
    note_heard(0);
    room_.recheck();
  }
  last_pulse_ = mark;
}

void Interleaver::note_heard(uint64_t commit) {
  heard_beyond_.insert(commit);
  for (auto first = heard_beyond_.begin();
       first != heard_beyond_.end() && *first <= heard_through_ + 1;
       first = heard_beyond_.erase(first)) {
    heard_through_ = std::max(heard_through_, *first);
  }
}

void Interleaver::advance() {
  while (!fetching_ && room_.published() < confirmed_) {
    const auto next = early_.begin();
    if (next != early_.end() && next->first <= room_.published()) {
      Bulletin bulletin = std::move(early_.extract(next).mapped());
      if (bulletin.posted) {
        release(*std::move(bulletin.posted), bulletin.head);
      } else if (!room_.listens_to(bulletin.mailboxes)) {
        release({}, bulletin.head);
      }
    } else if (!room_.has_listeners()) {
      release({}, confirmed_);
    } else {
      const auto own = std::ranges::find_if(
          early_, [](const auto& one) { return one.second.posted.has_value(); });
      fetch(own == early_.end() ? confirmed_ : own->first);
    }
  }
  if (!transients_.empty()) release({}, room_.published());

  const Sequence published = room_.published();
  std::erase_if(early_, [&](const auto& one) { return one.second.head <= published; });
  while (!wanting_mail_.empty() && wanting_mail_.begin()->first <= published) {
    wanting_mail_.extract(wanting_mail_.begin()).mapped()({});
  }
}

void Interleaver::fetch(Sequence up_to) {
  fetching_ = true;
  const Context& context = room_.workshop().context;
  const MailQuery query{std::nullopt,  room_.published(), up_to,
                        context.now(), kFetchItems,       kFetchBytes};
  room_.post_read([this, &context, query, tenant = tenant_] {
    room_.post([this, tenant, page = read_mail(context, *tenant, query)]() mutable {
      fetching_ = false;
      if (!page) return give_up(page.error());
      release(std::move(page->posted), page->scanned_to);
      advance();
    });
  });
}

void Interleaver::release(std::vector<Posted> posted, Sequence up_to) {
  CommitLoop::Changes changes;
  changes.after.head = up_to;
  changes.posted.reserve(posted.size());
  const auto add_transients = [&](Sequence through) {
    while (!transients_.empty() && transients_.begin()->first <= through) {
      Posted transient = std::move(transients_.extract(transients_.begin()).mapped());
      if (transient.copy == 0) transient_bytes_ -= transient.bytes();
      changes.posted.push_back(std::move(transient));
    }
  };
  for (Posted& one : posted) {
    if (one.sequence <= room_.published() || settled_early_.contains(one.sequence)) continue;
    add_transients(one.sequence - 1);
    changes.posted.push_back(std::move(one));
  }
  add_transients(up_to);
  settled_early_.erase(settled_early_.begin(), settled_early_.upper_bound(up_to));
  room_.publish(changes);
}

void Interleaver::when_current(Completion<void> done) {
  wanting_mark_.push_back(std::move(done));
  ask_for_mark();
}

void Interleaver::ask_for_mark() {
  // An answer that is on its way may be from before these asked.
  if (asking_ || wanting_mark_.empty()) return;
  asking_ = true;
  room_.post_read([this, tenant = tenant_, waiting = std::exchange(wanting_mark_, {})]() mutable {
    room_.post([this, tenant, waiting = std::move(waiting), mark = tenant->confirm()] {
      asking_ = false;
      for (const Completion<void>& done : waiting) {
        if (mark) {
          wanting_mail_.emplace(mark->head, done);
        } else {
          done(mark.error());
        }
      }
      if (mark) confirmed_ = std::max(confirmed_, mark->head);
      advance();
      ask_for_mark();
    });
  });
}

void Interleaver::give_up(const Error& error) {
  // The streams that are open stay so, and the next pulse reads again.
  transients_.clear();
  transient_bytes_ = 0;
  for (const auto& [head, done] : std::exchange(wanting_mail_, {})) done(error);
}

}  // namespace smgate::gateway
