#pragma once

// A keepsake is a folder of everything that users of one release may have stored:
//
//   data/        a gateway's data folder, with every kind of record and of mail
//   backup/      a backup of it
//   alice/ bob/  devices of the C++ SDK
//   listings/    what the API said of the records
//   and a file for each secret and envelope that a reader needs.
//
// Each released format has one here, as vN.tar.gz, which is never changed. The writer may come to
// add more, so the reader must ask of an old keepsake only what it had.

#include <google/protobuf/message.h>

#include "tests/support/gateway_process.h"

namespace smgate::test {

inline constexpr std::string_view kKeptPassword = "kept for every later release";

/// What waits for Bob, in order.
inline const std::vector<Bytes> kKeptMail{"beside one that was read",
                                          "to the old key",
                                          "直接",
                                          "to the team",
                                          "attached",
                                          "from the bot"};

/// Two chunks long.
inline Bytes kept_attachment() {
  Bytes content(66'000, '\0');
  for (size_t i = 0; i < content.size(); ++i) content[i] = static_cast<char>(i % 251);
  return content;
}

using ListingVisitor = std::function<void(const std::string&, const google::protobuf::Message&)>;

/// Asks for every kind of record.
void visit_listings(const GatewayProcess& gateway, const v1::Credential& backend,
                    const ListingVisitor& visit);

/// What is in a mailbox, read without acknowledging it.
v1::SubscribeResponse waiting_for(const sdk::Connection& backend, const sdk::Address& mailbox);

void write_keepsake(const std::filesystem::path& folder);

}  // namespace smgate::test
