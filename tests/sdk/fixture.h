#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "envelope/header.h"
#include "tests/support/gateway_process.h"
#include "tests/support/results.h"

namespace smgate::test {

using Bodies = std::vector<Bytes>;

/// Everything that its handlers were given.
struct Collected {
  std::vector<sdk::Message> messages;
  std::vector<sdk::Receipt> receipts;
  std::vector<sdk::Unreadable> unreadable;
  std::vector<sdk::Notice> notices;

  sdk::Handlers handlers() {
    const auto into = [](auto& list) {
      return [&list](const auto& mail) {
        list.push_back(mail);
        return Status();
      };
    };
    return {into(messages), into(receipts), into(unreadable), into(notices)};
  }

  Bodies bodies() const {
    Bodies all;
    for (const sdk::Message& message : messages) all.push_back(message.body);
    return all;
  }
};

/// Receives the mail that is waiting.
inline Collected collect(sdk::Device& device) {
  Collected collected;
  must(device.receive(collected.handlers(), {.caught_up = true}));
  return collected;
}

/// What is in the device's mailbox, read without acknowledging it.
inline std::vector<v1::Delivery> peek(const sdk::Device& device) {
  std::vector<v1::Delivery> deliveries;
  sdk::Feed feed(device.connection());
  for (v1::SubscribeResponse response; !response.caught_up();) {
    response = must(feed.next());
    deliveries.insert(deliveries.end(), response.deliveries().begin(), response.deliveries().end());
  }
  return deliveries;
}

inline v1::Envelope seal(sdk::Device& device, const sdk::Outgoing& message) {
  return must(std::move(device.seal({&message, 1}).front()));
}

inline Result<v1::Acceptance> submit(const sdk::Connection& connection,
                                     const v1::Envelope& envelope) {
  v1::Submission submission;
  *submission.mutable_envelope() = envelope;
  Result<v1::Acceptance> result = reason::kBadRequest("The completion did not run.");
  sdk::Outbox(connection).add(submission, [&](Result<v1::Acceptance> answer) {
    result = std::move(answer);
  });
  return result;
}

/// Messages whose bodies are the numbers from `first`.
inline std::vector<sdk::Outgoing> numbered(const std::string& to, size_t count, size_t first = 0) {
  std::vector<sdk::Outgoing> messages;
  for (size_t i = first; i < first + count; ++i) messages.push_back({to, std::to_string(i)});
  return messages;
}

inline Bodies bodies_of(const std::vector<sdk::Outgoing>& messages) {
  Bodies bodies;
  for (const sdk::Outgoing& message : messages) bodies.push_back(message.body);
  return bodies;
}

inline void send_all(sdk::Device& device, const std::vector<sdk::Outgoing>& messages) {
  for (Result<sdk::Sent>& result : device.send(messages)) must(std::move(result));
}

/// For a test that waits for mail, so that it fails and does not hang.
inline sdk::Deadline in_a_minute() { return sdk::Deadline::clock::now() + std::chrono::minutes(1); }

/// Receives until that many messages have come.
inline Bodies await_messages(sdk::Device& device, size_t count) {
  Bodies bodies;
  std::stop_source stop;
  const auto on_message = [&](const sdk::Message& message) {
    bodies.push_back(message.body);
    if (bodies.size() == count) stop.request_stop();
    return Status();
  };
  must(device.receive({on_message}, {.deadline = in_a_minute(), .stop = stop.get_token()}));
  return bodies;
}

/// Accepts a user's devices as the directory now lists them.
inline void accept(sdk::Device& device, const std::string& user) {
  must(device.pin(must(sdk::Directory(device.connection()).look_up(user))));
}

/// A gateway with one tenant, in which Alice and Bob have a device each.
struct Acme {
  explicit Acme(std::string config = {})
      : gateway(std::move(config)),
        alice((gateway.add_tenant("acme"), enrol({"alice", "phone"}))),
        bob(enrol({"bob", "phone"})) {}

  sdk::Device enrol(const sdk::Address& address) const { return gateway.enrol("acme", address); }
  std::filesystem::path folder_of(const sdk::Device& device) const {
    return gateway.folder_of("acme", device.identity().address);
  }
  /// The same device, as another process would have it.
  sdk::Device reload(const sdk::Device& device, const sdk::DeviceOptions& options = {}) const {
    return must(sdk::Device::load(folder_of(device), options));
  }
  sdk::Directory directory() const { return gateway.admin().directory("acme"); }

  GatewayProcess gateway;
  sdk::Device alice;
  sdk::Device bob;
};

}  // namespace smgate::test
