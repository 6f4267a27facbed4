#include "gateway/admin/accounts.h"

#include "base/byte_io.h"
#include "base/encoding.h"

namespace smgate::gateway {
namespace {

constexpr uint64_t kSetUpRecord = 16;
constexpr std::string_view kSessionPrefix = "smga_";

/// Crockford's base 32, which has no letter that looks like a digit: 100 bits in five groups.
std::string spell_code(ByteView random) {
  constexpr std::string_view kDigits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
  std::string code;
  for (size_t i = 0; i < 20; ++i) {
    if (i != 0 && i % 4 == 0) code += '-';
    code += kDigits[random[i] % kDigits.size()];
  }
  return code;
}

records::SetUp new_set_up() {
  records::SetUp record;
  record.set_seed(random_bytes(32));
  return record;
}

template <class Predicate>
void end_sessions_if(records::Account& account, Predicate ends) {
  auto& sessions = *account.mutable_sessions();
  for (auto at = sessions.begin(); at != sessions.end();) {
    at = ends(*at) ? sessions.erase(at) : at + 1;
  }
}

}  // namespace

Status Accounts::load() {
  const auto apply = [book = book_](uint64_t id, std::optional<ByteView> value) -> Status {
    const std::scoped_lock lock(book->mutex);
    if (!value) {
      book->accounts.erase(id);
      return {};
    }
    SMGATE_ASSIGN(book->accounts[id], parse_record<records::Account>(*value));
    return {};
  };
  return vault_.follow(RecordKind::kAccount, apply);
}

Result<records::Account> Accounts::find(std::string_view name) const {
  SMGATE_ASSIGN(Stored found, stored(name));
  return std::move(found.second);
}

std::vector<records::Account> Accounts::all() const {
  std::vector<records::Account> accounts;
  const std::scoped_lock lock(book_->mutex);
  accounts.reserve(book_->accounts.size());
  for (const auto& [id, account] : book_->accounts) accounts.push_back(account);
  std::ranges::sort(accounts, {}, [](const auto& account) { return account.name(); });
  return accounts;
}

Status Accounts::add(const records::Account& account,
                     const std::optional<std::string>& set_up_code) {
  return vault_.change([&]() -> Status {
    if (set_up_code) {
      SMGATE_ASSIGN(const std::string code, this->set_up_code());
      if (code != *set_up_code) return reason::kLoginFailed("The set-up code has changed.");
    }
    if (stored(account.name())) {
      return reason::kAccountExists("There is an account \"" + account.name() + "\" already.");
    }
    if (all().size() >= kMostAccounts) {
      return reason::kQuotaExceeded("There are 256 accounts, which is the most; delete one.");
    }
    const uint64_t id = random_id();
    SMGATE_TRY(vault_.write_all(
        {{RecordKind::kAccount, id, account.SerializeAsString()},
         {RecordKind::kIdentity, kSetUpRecord, new_set_up().SerializeAsString()}}));
    const std::scoped_lock lock(book_->mutex);
    book_->accounts[id] = account;
    return {};
  });
}

Result<records::Account> Accounts::change(std::string_view name, const Edit& edit) {
  return vault_.change([&]() -> Result<records::Account> {
    SMGATE_ASSIGN(Stored found, stored(name));
    auto& [id, account] = found;
    end_sessions_if(account, [this](const auto& session) { return !is_in_force(session); });
    SMGATE_TRY(edit(account));
    SMGATE_TRY(vault_.write({RecordKind::kAccount, id, account.SerializeAsString()}));
    const std::scoped_lock lock(book_->mutex);
    return book_->accounts[id] = account;
  });
}

Status Accounts::remove(std::string_view name) {
  return vault_.change([&]() -> Status {
    SMGATE_ASSIGN(const Stored found, stored(name));
    SMGATE_TRY(vault_.write({RecordKind::kAccount, found.first, std::nullopt}));
    const std::scoped_lock lock(book_->mutex);
    book_->accounts.erase(found.first);
    return {};
  });
}

bool Accounts::empty() const {
  const std::scoped_lock lock(book_->mutex);
  return book_->accounts.empty();
}

Result<std::string> Accounts::set_up_code() {
  return vault_.change([&]() -> Result<std::string> {
    if (!empty()) {
      return reason::kAlreadySetUp(
          "The console has been set up. `smgate account reset-password` replaces a lost password.");
    }
    SMGATE_ASSIGN(const auto record,
                  load_or_create<records::SetUp>(vault_, kSetUpRecord, new_set_up));
    const uint64_t epoch = context_.store.mail().epoch();
    return spell_code(context_.engine.mac(record.seed(), ByteWriter().u64(epoch).view()).expose());
  });
}

bool Accounts::is_session_token(std::string_view token) {
  return token.starts_with(kSessionPrefix);
}

Result<std::string> Accounts::open_session(std::string_view name,
                                           const std::string& password_hash) {
  std::string token = std::string(kSessionPrefix) + to_hex(random_bytes(32));
  const Time now = context_.now();
  SMGATE_TRY(change(name, [&](records::Account& account) -> Status {
    if (account.password_hash() != password_hash || account.disabled()) {
      return reason::kLoginFailed("The account changed during the login.");
    }
    auto& sessions = *account.mutable_sessions();
    if (sessions.size() >= kMostSessions) {
      sessions.erase(std::ranges::min_element(std::as_const(sessions), {},
                                              &records::AccountSession::used_at_ms));
    }
    records::AccountSession& session = *sessions.Add();
    session.set_token_hash(hash_of(token));
    session.set_epoch(context_.store.mail().epoch());
    session.set_expires_at_ms(to_unix_ms(now + context_.config.console.session_lifetime));
    session.set_used_at_ms(to_unix_ms(now));
    account.set_last_login_at_ms(to_unix_ms(now));
    return {};
  }));
  return token;
}

Result<Accounts::Login> Accounts::session(std::string_view token) const {
  const Bytes hash = hash_of(token);
  const std::scoped_lock lock(book_->mutex);
  for (const auto& [id, account] : book_->accounts) {
    for (const records::AccountSession& session : account.sessions()) {
      if (session.token_hash() == hash && is_in_force(session)) {
        return Login{account, from_unix_ms(session.expires_at_ms())};
      }
    }
  }
  return reason::kTokenExpired("The session has ended; log in again.");
}

void Accounts::touch(const std::string& name, std::string_view token) {
  const Bytes hash = hash_of(token);
  const Time now = context_.now();
  const auto renew = [&](records::Account& account) {
    for (records::AccountSession& session : *account.mutable_sessions()) {
      const auto age = now - from_unix_ms(session.used_at_ms());
      if (session.token_hash() != hash ||
          std::chrono::abs(age) < context_.config.console.session_idle_timeout / 30) {
        continue;
      }
      session.set_used_at_ms(to_unix_ms(now));
      return true;
    }
    return false;
  };
  {
    // In memory first, so that the console outlasts a store that takes no writes.
    const std::scoped_lock lock(book_->mutex);
    const auto found = std::ranges::find_if(
        book_->accounts, [&](const auto& one) { return one.second.name() == name; });
    if (found == book_->accounts.end() || !renew(found->second)) return;
  }
  static_cast<void>(change(name, [&](records::Account& account) {
    renew(account);
    return Status();
  }));
}

void Accounts::end_session(records::Account& account, std::string_view token) const {
  const Bytes hash = hash_of(token);
  end_sessions_if(account, [&](const auto& session) { return session.token_hash() == hash; });
}

void Accounts::end_other_sessions(records::Account& account, std::string_view token) const {
  const Bytes hash = hash_of(token);
  end_sessions_if(account, [&](const auto& session) { return session.token_hash() != hash; });
}

std::string Accounts::csrf_token_of(std::string_view token) const {
  return to_hex(context_.engine.mac(token, std::string_view("smgate csrf")).expose());
}

Result<Accounts::Stored> Accounts::stored(std::string_view name) const {
  const std::scoped_lock lock(book_->mutex);
  for (const auto& [id, account] : book_->accounts) {
    if (account.name() == name) return Stored{id, account};
  }
  return reason::kUnknownAccount("There is no account of that name; list the accounts.");
}

Bytes Accounts::hash_of(std::string_view token) const {
  return context_.engine.mac(token, std::string_view("smgate session")).expose().copy();
}

bool Accounts::is_in_force(const records::AccountSession& session) const {
  const Time now = context_.now();
  return session.epoch() == context_.store.mail().epoch() &&
         now < from_unix_ms(session.expires_at_ms()) &&
         now < from_unix_ms(session.used_at_ms()) + context_.config.console.session_idle_timeout;
}

}  // namespace smgate::gateway
