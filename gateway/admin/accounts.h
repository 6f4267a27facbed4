#pragma once

#include <map>
#include <mutex>

#include "gateway/context.h"
#include "gateway/directory/record_io.h"

namespace smgate::gateway {

/// Administrators' accounts with their sessions, in the deployment's vault and all in memory.
/// Thread-safe. Calls that change anything block.
class Accounts {
 public:
  static constexpr size_t kMostAccounts = 256;
  static constexpr int kMostSessions = 16;  ///< Of one account. One more ends the least used.

  using Edit = std::function<Status(records::Account&)>;

  /// A session that is in force.
  struct Login {
    records::Account account;
    Time expires_at{};
  };

  Accounts(const Context& context, Vault& deployment) : context_(context), vault_(deployment) {}

  Status load();
  /// Learns what other gateways have changed. Blocks.
  Status catch_up() { return vault_.catch_up(); }

  Result<records::Account> find(std::string_view name) const;
  /// In order of name.
  std::vector<records::Account> all() const;

  /// With a `set_up_code`, only if it is still the one.
  Status add(const records::Account& account, const std::optional<std::string>& set_up_code = {});
  /// `edit` may run more than once. Gives the account as it then stands.
  Result<records::Account> change(std::string_view name, const Edit& edit);
  Status remove(std::string_view name);

  bool empty() const;
  /// ALREADY_SET_UP unless it is empty. Blocks.
  Result<std::string> set_up_code();

  static bool is_session_token(std::string_view token);
  /// Gives the token. Fails if the password has changed from `password_hash`.
  Result<std::string> open_session(std::string_view name, const std::string& password_hash);
  Result<Login> session(std::string_view token) const;
  /// Puts off its idle timeout. Now and then that blocks.
  void touch(const std::string& name, std::string_view token);
  /// For `change`: ends the token's session, or all but it.
  void end_session(records::Account& account, std::string_view token) const;
  void end_other_sessions(records::Account& account, std::string_view token) const;
  /// What a page must send with the token's cookie. Only the token's holder can know it.
  std::string csrf_token_of(std::string_view token) const;

 private:
  using Stored = std::pair<uint64_t, records::Account>;

  Result<Stored> stored(std::string_view name) const;
  Bytes hash_of(std::string_view token) const;
  bool is_in_force(const records::AccountSession& session) const;

  const Context& context_;
  Vault& vault_;

  /// Shared with the vault's follower, which may outlive this.
  struct Book {
    std::mutex mutex;  ///< Guards `accounts`.
    std::map<uint64_t, records::Account> accounts;
  };
  const std::shared_ptr<Book> book_ = std::make_shared<Book>();
};

}  // namespace smgate::gateway
