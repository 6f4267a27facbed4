// Who is speaking: `smgate enrol`, `smgate trust`, and what `send` and `recv` share.

#include "tools/cli/party.h"

#include <unistd.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "sdk/cpp/credential.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

using namespace std::chrono;

/// Says why it is waiting, though not at every attempt.
sdk::ConnectionOptions patient_and_talkative(seconds patience = kPatience) {
  constexpr seconds kFirstWord{1};
  constexpr seconds kLaterWords{30};
  auto on_retry = [=, last = steady_clock::time_point(),
                   next_word = steady_clock::time_point()](const Error& error) mutable {
    const auto now = steady_clock::now();
    if (now - std::exchange(last, now) > kLaterWords) next_word = now + kFirstWord;
    if (now < next_word) return;
    next_word = now + kLaterWords;
    tell("smgate: " + error.message + " Trying again.");
  };
  return {.patience = patience, .on_retry = on_retry};
}

bool agreed(const std::string& question) {
  tell(question);
  std::string answer;
  std::getline(std::cin, answer);
  return answer == "y" || answer == "Y" || answer == "yes";
}

}  // namespace

Result<Party> Party::open(const PartyArguments& arguments, seconds patience) {
  const sdk::ConnectionOptions options = patient_and_talkative(patience);
  Party party;
  if (arguments.credential.empty()) {
    SMGATE_ASSIGN(party.device_,
                  sdk::Device::load(arguments.as, {options, arguments.trust_directory}));
    party.address_ = party.device_->identity().address;
    party.folder_ = arguments.as;
    return party;
  }
  SMGATE_ASSIGN(const v1::Credential credential, sdk::read_credential(arguments.credential));
  if (credential.tenant().empty()) {
    return reason::kNotAllowed(
        "The operator has no mail; make a backend's credential with `smgate tenant token create`.");
  }
  party.backend_.emplace(credential, options);
  party.address_ = {arguments.as, arguments.device};
  return party;
}

Result<v1::Limits> Party::limits() const {
  return (device_ ? device_->connection() : backend_->connection()).limits();
}

std::vector<Result<sdk::Sent>> Party::send(std::span<const sdk::Outgoing> messages) {
  return device_ ? device_->send(messages) : backend_->send(address_, messages);
}

Status Party::receive(const sdk::Handlers& handlers, const sdk::Until& until) {
  return device_ ? device_->receive(handlers, until)
                 : backend_->receive({address_}, handlers, until);
}

Error Party::explained(Error error) const {
  if (error.is(sdk::kPeerChanged))
    error.message += " `smgate trust --as " + folder_ + " USER` does that.";
  return error;
}

Status enrol(const PartyArguments& party, const std::string& invitation) {
  if (sdk::parse_invitation(party.as)) {
    return reason::kBadRequest("Name a folder for the device first, and then the invitation.");
  }
  std::string text = invitation;
  if (text.empty() || text == "-") {
    const bool typed = isatty(STDIN_FILENO) != 0;
    if (typed) tell("Paste the invitation:");
    std::getline(std::cin, text, typed ? '\n' : '\0');
    if (text.empty()) return sdk::kBadInvitation("No invitation came on stdin.");
  }
  SMGATE_TRY(sdk::parse_invitation(text));
  // If the folders above cannot be made, enrolling says why.
  std::error_code ignored;
  std::filesystem::create_directories(
      (std::filesystem::path(party.as) / "").parent_path().parent_path(), ignored);
  SMGATE_ASSIGN(const sdk::Device device,
                sdk::Device::enrol(party.as, text, {patient_and_talkative()}));
  const sdk::Identity& self = device.identity();
  SMGATE_ASSIGN(const std::string keys,
                sdk::fingerprint(self.signing.public_key, self.encryption.public_key));
  if (party.json) {
    const nlohmann::ordered_json report{{"tenant", self.tenant},
                                        {"user", self.address.user},
                                        {"device", self.address.device},
                                        {"fingerprint", keys}};
    return print(report.dump() + '\n');
  }
  return print("Enrolled " + to_string(self.address) + " of " + self.tenant +
               ", with fingerprint " + keys + ".\nIts keys are in the folder " + party.as +
               " and nowhere else.\n");
}

Status trust(const PartyArguments& party, const std::string& user, bool yes) {
  SMGATE_ASSIGN(sdk::Device device, sdk::Device::load(party.as, {patient_and_talkative()}));
  SMGATE_ASSIGN(const v1::User listed, sdk::Directory(device.connection()).look_up(user));
  SMGATE_ASSIGN(const std::optional<v1::User> pinned, device.pinned(user));
  const auto changes = sdk::describe_changes(pinned.value_or(v1::User()), listed);
  if (!changes.empty()) {
    for (const std::string& change : changes) tell("  " + change);
    if (!yes && !agreed("Is that what " + user + " has told you? [y/N]")) {
      return sdk::kPeerChanged("Nothing was accepted. Answer y, or pass --yes.");
    }
    SMGATE_TRY(device.pin(listed));
  }
  if (party.json) {
    return print(nlohmann::ordered_json{{"user", user}, {"changes", changes}}.dump() + '\n');
  }
  if (changes.empty()) return print("The devices of " + user + " have not changed.\n");
  return print("Accepted the devices of " + user + ".\n");
}

}  // namespace smgate::tools
