#include "gateway/store/kvrocks/connection.h"

#include <fcntl.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/reasons.h"

namespace smgate::gateway::kvrocks {
namespace {

/// Connecting cannot be interrupted, so it is never given long.
constexpr Duration kConnectTimeout{1500};

timeval to_timeval(Duration time) { return {time.count() / 1000, time.count() % 1000 * 1000}; }

Reply to_reply(const redisReply& raw) {  // NOLINT(misc-no-recursion): as deep as hiredis allows.
  Reply reply;
  switch (raw.type) {
    case REDIS_REPLY_STRING:
    case REDIS_REPLY_STATUS:
    case REDIS_REPLY_ERROR:
      reply.kind = raw.type == REDIS_REPLY_ERROR ? Reply::kError : Reply::kText;
      reply.text.assign(raw.str, raw.len);
      break;
    case REDIS_REPLY_INTEGER:
      reply.kind = Reply::kNumber;
      reply.number = raw.integer;
      break;
    case REDIS_REPLY_ARRAY:
      reply.kind = Reply::kList;
      reply.items.reserve(raw.elements);
      for (const redisReply* item : std::span(raw.element, raw.elements)) {
        reply.items.push_back(to_reply(*item));
      }
      break;
    default:
      break;
  }
  return reply;
}

}  // namespace

const Reply& Reply::operator[](size_t index) const {
  static const Reply nil;
  return index < items.size() ? items[index] : nil;
}

Facts Facts::of_pairs(const Reply& list) {
  Facts facts;
  for (size_t i = 0; i < list.items.size(); i += 2) facts.values_[list[i].text] = list[i + 1].text;
  return facts;
}

Facts Facts::of_text(std::string_view text, char between, char within) {
  Facts facts;
  while (!text.empty()) {
    std::string_view entry = text.substr(0, text.find(between));
    text.remove_prefix(std::min(entry.size() + 1, text.size()));
    if (entry.ends_with('\r')) entry.remove_suffix(1);
    const size_t cut = entry.find(within);
    if (cut != std::string_view::npos) {
      facts.values_.emplace(entry.substr(0, cut), entry.substr(cut + 1));
    }
  }
  return facts;
}

std::string_view Facts::text(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::string_view() : found->second;
}

uint64_t Facts::number(std::string_view name) const {
  const std::string_view digits = text(name);
  uint64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

Endpoint Facts::address(std::string_view host, std::string_view port) const {
  return {std::string(text(host)), static_cast<uint16_t>(number(port))};
}

Result<std::shared_ptr<Connection>> Connection::open(const Endpoint& address, Duration timeout) {
  redisContext* context = redisConnectWithTimeout(address.host.c_str(), address.port,
                                                  to_timeval(std::min(timeout, kConnectTimeout)));
  if (context == nullptr) return reason::kStoreFailed("There is no memory for a connection.");
  std::shared_ptr<Connection> connection(new Connection(address.to_string(), context));
  if (context->err != 0 || redisSetTimeout(context, to_timeval(timeout)) != REDIS_OK ||
      redisEnableKeepAlive(context) != REDIS_OK) {
    return connection->failure();
  }
  fcntl(context->fd, F_SETFD, FD_CLOEXEC);
  return connection;
}

Connection::Connection(std::string address, redisContext* context)
    : address_(std::move(address)), context_(context), socket_(context->fd) {}

Connection::~Connection() {
  if (next_ != nullptr) freeReplyObject(next_);
  redisFree(context_);
}

Status Connection::log_in(const Bytes& password) {
  if (password.empty()) return {};
  const Result<Reply> reply = ask({"AUTH", password});
  if (reply) return {};
  return is_broken() ? reply.error() : kBadConfig(reply.error().message);
}

Result<std::vector<Reply>> Connection::ask_all(std::span<const Command> commands) {
  SMGATE_TRY(send(commands));
  std::vector<Reply> replies;
  Status status;
  // Every reply is taken, even after an error, so that the connection can be used again.
  for (size_t left = commands.size(); left > 0 && !is_broken(); --left) {
    if (Result<Reply> reply = receive()) {
      replies.push_back(*std::move(reply));
    } else if (status) {
      status = reply.error();
    }
  }
  SMGATE_TRY(status);
  return replies;
}

Result<Reply> Connection::ask(const Command& command) {
  SMGATE_TRY(send(std::span(&command, 1)));
  return receive();
}

Status Connection::send(std::span<const Command> commands) {
  std::vector<const char*> starts;
  std::vector<size_t> sizes;
  for (const Command& command : commands) {
    starts.clear();
    sizes.clear();
    for (const Bytes& argument : command) {
      starts.push_back(argument.data());
      sizes.push_back(argument.size());
    }
    if (redisAppendCommandArgv(context_, static_cast<int>(command.size()), starts.data(),
                               sizes.data()) != REDIS_OK) {
      return failure();
    }
  }
  for (int done = 0; done == 0;) {
    if (redisBufferWrite(context_, &done) != REDIS_OK) return failure();
  }
  return {};
}

bool Connection::has_reply(Duration patience) {
  while (next_ == nullptr && redisGetReplyFromReader(context_, &next_) == REDIS_OK &&
         next_ == nullptr) {
    pollfd readable{socket_, POLLIN, 0};
    if (poll(&readable, 1, static_cast<int>(patience.count())) <= 0) return false;
    if (redisBufferRead(context_) != REDIS_OK) break;
  }
  return true;
}

Result<Reply> Connection::receive() {
  void* raw = std::exchange(next_, nullptr);
  if (raw == nullptr && (is_broken() || redisGetReply(context_, &raw) != REDIS_OK)) {
    return failure();
  }
  Reply reply = to_reply(*static_cast<redisReply*>(raw));
  freeReplyObject(raw);
  if (reply.kind != Reply::kError) return reply;
  if (reply.text.starts_with("NOAUTH")) {
    return kBadConfig(address_ + " wants a password; see kvrocks.password_file and " +
                      "kvrocks.sentinel_password_file.");
  }
  return reason::kStoreFailed(address_ + " answers: " + reply.text + ".");
}

void Connection::shut() const { shutdown(socket_, SHUT_RDWR); }

bool Connection::is_broken() const { return context_->err != 0; }

Error Connection::failure() const {
  // That is how a socket reports its timeout.
  const bool late = context_->errstr == std::generic_category().message(EAGAIN);
  return reason::kStoreFailed(address_ + ": " + (late ? "No answer in time" : context_->errstr) +
                              ".");
}

}  // namespace smgate::gateway::kvrocks
