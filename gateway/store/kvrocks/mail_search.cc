#include "gateway/store/kvrocks/mail_search.h"

#include <set>
#include <unordered_set>

#include "gateway/store/kvrocks/letters.h"

namespace smgate::gateway::kvrocks {
namespace {

constexpr size_t kFirstPages = 64;
constexpr size_t kMostPages = 1024;
/// With more mailboxes or expired pages than this, it is cheaper to look through every page.
constexpr size_t kMostListed = 4096;

/// As SLOT in lua/pages.lua.
struct Slot {
  Sequence sequence = 0;
  bool archive = false;
  MailboxId mailbox{};
  uint32_t copy = 0;
  Sequence letter = 0;  ///< Its first sequence.
  uint64_t expires_at = 0;
  uint32_t letter_bytes = 0;
  uint32_t delivery_bytes = 0;

  static Slot read(ByteReader& reader, uint64_t page) {
    const Sequence sequence = page * kPageSize + reader.u8();
    return {sequence,
            (reader.u8() & 1) != 0,
            MailboxId{reader.u64()},
            reader.u32(),
            sequence - reader.u32(),
            reader.u64(),
            reader.u32(),
            reader.u32()};
  }
};

Bytes piece_field(Sequence letter, uint32_t piece) {
  return ByteWriter(12).u64(letter).u32(piece).take();
}

class MailSearch {
 public:
  MailSearch(Reading& reading, TenantId tenant, const MailQuery& query)
      : reading_(reading),
        tenant_(tenant),
        query_(query),
        next_((query.after + 1) / kPageSize),
        last_(query.up_to / kPageSize),
        scanned_to_(query.up_to) {
    if (query.mailboxes) wanted_.insert(query.mailboxes->begin(), query.mailboxes->end());
  }

  Result<MailPage> run() {
    SMGATE_TRY(select());
    MailPage page{{}, scanned_to_};
    SMGATE_ASSIGN(page.items, fetch_letters());
    return page;
  }

 private:
  bool is_done() const { return full_ || next_ > last_; }

  Status select() {
    if (query_.expired) {
      const Bytes due = "[" + u64(encode_time(query_.now)) + "\xff";
      SMGATE_ASSIGN(const Reply listed,
                    reading_.ask(range(key::of(tenant_, "expiry"), "-", due, kMostListed)));
      if (listed.items.size() < 2 * kMostListed) return offer_listed(pages_in(listed), last_);
    }
    // A short span of recent mail has fewer pages than it would take lookups.
    if (!query_.mailboxes || last_ - next_ < kFirstPages * wanted_.size()) return scan();

    const std::vector<MailboxId> mailboxes(wanted_.begin(), wanted_.end());
    SMGATE_ASSIGN(const auto depths, read_depths(reading_, tenant_, mailboxes));
    std::vector<MailboxId> occupied;
    for (size_t i = 0; i < mailboxes.size(); ++i) {
      if (depths[i][0] != 0 || depths[i][1] != 0) occupied.push_back(mailboxes[i]);
    }
    return occupied.size() > kMostListed ? scan() : follow(occupied);
  }

  Status scan() {
    for (size_t limit = kFirstPages; !is_done(); limit = std::min(2 * limit, kMostPages)) {
      SMGATE_ASSIGN(const Reply pages,
                    reading_.ask(range(key::of(tenant_, "pages"), "[" + u64(next_),
                                       "[" + u64(last_), limit)));
      for (size_t i = 0; i < pages.items.size() && !full_; i += 2) {
        SMGATE_TRY(offer(number_in(pages[i].text), pages[i + 1].text));
      }
      if (pages.items.size() < 2 * limit) break;
    }
    return {};
  }

  /// Goes by the lists of these mailboxes' pages.
  Status follow(const std::vector<MailboxId>& mailboxes) {
    while (!is_done() && !mailboxes.empty()) {
      const size_t limit = std::clamp<size_t>(kMostListed / mailboxes.size(), 4, 256);
      std::vector<Command> commands;
      for (const MailboxId mailbox : mailboxes) {
        const Bytes start = "[" + u64(number_of(mailbox));
        commands.push_back(
            range(key::of(tenant_, "mailboxes"), start + u64(next_), start + u64(last_), limit));
      }
      SMGATE_ASSIGN(const std::vector<Reply> lists, reading_.ask_all(std::move(commands)));
      std::set<uint64_t> pages;
      uint64_t complete_to = last_;
      for (const Reply& list : lists) {
        std::set<uint64_t> own = pages_in(list);
        if (own.size() == limit) complete_to = std::min(complete_to, *own.rbegin());
        pages.merge(own);
      }
      SMGATE_TRY(offer_listed(pages, complete_to));
    }
    return {};
  }

  /// Both lists have a page's number in the second half of each field.
  static std::set<uint64_t> pages_in(const Reply& list) {
    std::set<uint64_t> pages;
    for (size_t i = 0; i < list.items.size(); i += 2) {
      ByteReader field(list[i].text);
      field.u64();
      pages.insert(field.u64());
    }
    return pages;
  }

  Status offer_listed(const std::set<uint64_t>& pages, uint64_t complete_to) {
    const auto end = pages.upper_bound(complete_to);
    for (auto at = pages.lower_bound(next_); at != end && !full_;) {
      Command command{"HMGET", key::of(tenant_, "pages")};
      auto page = at;
      for (; at != end && command.size() < 4 * kFirstPages; ++at) command.push_back(u64(*at));
      SMGATE_ASSIGN(const Reply values, reading_.ask(std::move(command)));
      for (size_t i = 0; page != at && !full_; ++i, ++page) {
        if (!values[i].is_nil()) SMGATE_TRY(offer(*page, values[i].text));
      }
    }
    next_ = complete_to + 1;
    return {};
  }

  Status offer(uint64_t page, ByteView value) {
    next_ = page + 1;
    ByteReader reader(value);
    reader.u64();
    while (!reader.empty() && !full_) {
      const Slot slot = Slot::read(reader, page);
      if (!reader.ok()) return damaged("page of mail");
      if (matches(slot)) take(slot);
    }
    return {};
  }

  bool matches(const Slot& slot) const {
    return slot.sequence > query_.after && slot.sequence <= query_.up_to &&
           (slot.expires_at <= encode_time(query_.now)) == query_.expired &&
           query_.shards[shard_of(slot.mailbox)] &&
           (!query_.mailboxes || wanted_.contains(slot.mailbox));
  }

  void take(const Slot& slot) {
    // What is to be delivered is copied for each mailbox. What is to be checked or dropped is not.
    const bool by_letter = query_.audit || query_.expired;
    const bool paid_for = by_letter && !slots_.empty() && slots_.back().letter == slot.letter;
    if (slots_.size() >= query_.max_items || (bytes_ >= query_.max_bytes && !paid_for)) {
      scanned_to_ = slot.sequence - 1;
      full_ = true;
      return;
    }
    slots_.push_back(slot);
    if (!paid_for) bytes_ += by_letter ? slot.letter_bytes : slot.delivery_bytes;
  }

  Result<std::vector<MailItem>> fetch_letters() {
    std::vector<MailItem> items;
    if (slots_.empty()) return items;
    Command command{"HMGET", key::of(tenant_, "letters")};
    std::vector<std::pair<size_t, size_t>> places;  // Of each slot's first piece, and of its own.
    for (size_t i = 0, first = 0, count = 0; i < slots_.size(); ++i) {
      const auto ask_for = [&](uint32_t piece) {
        Bytes field = piece_field(slots_[i].letter, piece);
        if (field == command.back()) return;
        command.push_back(std::move(field));
        ++count;
      };
      if (i == 0 || slots_[i].letter != slots_[i - 1].letter) {
        first = count;
        ask_for(0);
      }
      ask_for(slots_[i].copy / kCopiesPerPiece);
      places.emplace_back(first, count - 1);
    }
    SMGATE_ASSIGN(const Reply values, reading_.ask(std::move(command)));

    std::shared_ptr<Letter> letter;
    std::optional<Piece> piece;
    for (size_t i = 0; i < slots_.size(); ++i) {
      const auto [first, own] = places[i];
      const Slot& slot = slots_[i];
      // What was selected and is no longer there has been acknowledged in between.
      if (values[first].is_nil() || values[own].is_nil()) continue;
      if (i == 0 || first != places[i - 1].first) {
        piece = Piece::decode(values[first].text, true);
        letter = piece ? std::make_shared<Letter>(std::move(piece->letter)) : nullptr;
      }
      if (own != first && (i == 0 || own != places[i - 1].second)) {
        piece = Piece::decode(values[own].text, false);
      }
      const size_t part = slot.copy % kCopiesPerPiece;
      if (!letter || !piece || part >= piece->parts.size()) {
        items.push_back({slot.sequence, slot.mailbox});
        continue;
      }
      items.push_back({slot.sequence, slot.mailbox, letter, letter->copies.size()});
      letter->copies.push_back({slot.mailbox, piece->parts[part].copy(), slot.archive});
    }
    return items;
  }

  Reading& reading_;
  TenantId tenant_;
  const MailQuery& query_;
  std::unordered_set<MailboxId> wanted_;

  uint64_t next_;  ///< The pages from this one to `last_` are yet to be looked at.
  uint64_t last_;
  std::vector<Slot> slots_;
  size_t bytes_ = 0;
  bool full_ = false;
  Sequence scanned_to_;
};

}  // namespace

Result<MailPage> search_mail(Reading& reading, TenantId tenant, const MailQuery& query) {
  if (query.after >= query.up_to || (query.mailboxes && query.mailboxes->empty())) {
    return MailPage{{}, query.up_to};
  }
  return MailSearch(reading, tenant, query).run();
}

Result<std::vector<std::array<uint32_t, 2>>> read_depths(Reading& reading, TenantId tenant,
                                                         std::span<const MailboxId> mailboxes) {
  std::vector<std::array<uint32_t, 2>> depths;
  while (depths.size() < mailboxes.size()) {
    const auto rest = mailboxes.subspan(depths.size());
    const size_t count = std::min(rest.size(), kMostListed);
    Command command{"HMGET", key::of(tenant, "mailboxes")};
    for (const MailboxId id : rest.first(count)) command.push_back(u64(number_of(id)) + "\xff");
    SMGATE_ASSIGN(const Reply values, reading.ask(std::move(command)));
    for (size_t i = 0; i < count; ++i) {
      ByteReader reader(values[i].text);
      depths.push_back({reader.u32(), reader.u32()});
    }
  }
  return depths;
}

}  // namespace smgate::gateway::kvrocks
