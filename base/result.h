#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace smgate {

/// The kind of a failure. The numbers are gRPC's status codes.
enum class Code {
  kCancelled = 1,
  kUnknown = 2,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kAlreadyExists = 6,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
  kUnauthenticated = 16,
};

struct Error;

/// A stable name for one cause of failure: `return reason::kUnknownUser("There is no user ...");`
struct Reason {
  Code code;
  std::string_view name;

  Error operator()(std::string message, std::chrono::milliseconds retry_after = {}) const;
};

struct Error {
  Code code = Code::kUnknown;
  std::string reason;   ///< For programs.
  std::string message;  ///< For people: the cause and the cure. Never holds a secret.
  std::chrono::milliseconds retry_after{};  ///< Zero unless waiting is the cure.

  bool is(const Reason& other) const { return reason == other.name; }
};

inline Error Reason::operator()(std::string message, std::chrono::milliseconds retry_after) const {
  return {code, std::string(name), std::move(message), retry_after};
}

/// A value, or the reason that there is none. Reading the side that is absent is a bug.
template <class T>
class [[nodiscard]] Result {
 public:
  template <class U = T>
    requires(std::is_convertible_v<U, T> && !std::is_same_v<std::remove_cvref_t<U>, Result>)
  Result(U&& value) : state_(std::in_place_index<0>, std::forward<U>(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return state_.index() == 0; }
  explicit operator bool() const { return ok(); }

  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

  const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)) {}

  bool ok() const { return !error_; }
  explicit operator bool() const { return ok(); }
  const Error& error() const { return error_.value(); }

 private:
  std::optional<Error> error_;
};

using Status = Result<void>;

/// Called exactly once with the outcome of an asynchronous operation.
template <class T>
using Completion = std::function<void(Result<T>)>;

}  // namespace smgate

/// Returns the error of `expression`, if it has one, from the enclosing function.
#define SMGATE_TRY(expression)                                                    \
  do {                                                                            \
    if (const auto& smgate_tried = (expression); !smgate_tried.ok()) [[unlikely]] \
      return smgate_tried.error();                                                \
  } while (false)

/// As SMGATE_TRY, and moves the value into `target`, which may be a declaration.
#define SMGATE_ASSIGN(target, expression) \
  SMGATE_ASSIGN_THROUGH(SMGATE_JOIN(smgate_result_, __LINE__), target, expression)
#define SMGATE_ASSIGN_THROUGH(result, target, expression) \
  auto result = (expression);                             \
  if (!result.ok()) [[unlikely]]                          \
    return result.error();                                \
  target = *std::move(result)
#define SMGATE_JOIN(a, b) SMGATE_JOIN_EXPANDED(a, b)
#define SMGATE_JOIN_EXPANDED(a, b) a##b
