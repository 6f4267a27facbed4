#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "gateway/config/config.h"

struct redisContext;

namespace smgate::gateway::kvrocks {

using Duration = std::chrono::milliseconds;
using Command = std::vector<Bytes>;

struct Reply {
  enum Kind : uint8_t { kNil, kText, kNumber, kList, kError };

  Kind kind = kNil;
  Bytes text;
  int64_t number = 0;
  std::vector<Reply> items;

  /// Nil if the list has no such item, so a reply of the wrong shape is safe to read.
  const Reply& operator[](size_t index) const;
  bool is_nil() const { return kind == kNil; }
};

/// What a server says of itself, by name.
class Facts {
 public:
  /// From a list of names and values in turn.
  static Facts of_pairs(const Reply& list);
  /// From text such as "a=1,b=2", or INFO's lines.
  static Facts of_text(std::string_view text, char between, char within);

  /// Empty, or zero, if there is none.
  std::string_view text(std::string_view name) const;
  uint64_t number(std::string_view name) const;
  Endpoint address(std::string_view host, std::string_view port) const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

/// A connection to Kvrocks or to Sentinel. It is for one thread at a time, but for `shut`. A wrong
/// or missing password is BAD_CONFIG, and any other failure STORE_FAILED. Both name the server.
class Connection {
 public:
  /// `timeout` bounds each wait for the server.
  static Result<std::shared_ptr<Connection>> open(const Endpoint& address, Duration timeout);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Does nothing without a password.
  Status log_in(const Bytes& password);

  /// One round trip. It fails if any of the replies is an error.
  Result<std::vector<Reply>> ask_all(std::span<const Command> commands);
  Result<Reply> ask(const Command& command);

  Status send(std::span<const Command> commands);
  /// Whether `receive` would return without waiting, after at most `patience`.
  bool has_reply(Duration patience);
  /// Fails if the reply is an error.
  Result<Reply> receive();

  /// Ends any call in progress, and fails all later ones.
  void shut() const;
  /// Whether the link itself has failed, as opposed to a command.
  bool is_broken() const;

 private:
  Connection(std::string address, redisContext* context);
  Error failure() const;

  std::string address_;
  redisContext* context_;
  int socket_;
  void* next_ = nullptr;  ///< A reply that `has_reply` has parsed.
};

}  // namespace smgate::gateway::kvrocks
