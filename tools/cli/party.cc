// Who is speaking: `smgate enrol`, `rotate` and `trust`, and what `send` and `recv` share.

#include "tools/cli/party.h"

#include <unistd.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "sdk/cpp/credential.h"
#include "tools/cli/access.h"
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

/// Shows changes, asks about them, and gathers those that were accepted.
class Review {
 public:
  Review(sdk::Device& device, bool yes)
      : device_(device), directory_(device.connection()), yes_(yes) {}

  const std::vector<std::string>& accepted() const { return accepted_; }

  Status of_user(const std::string& user) {
    SMGATE_ASSIGN(const v1::User listed, directory_.look_up(user));
    return of(listed, "");
  }

  Status of_group(const std::string& id) {
    SMGATE_ASSIGN(const v1::Group group, directory_.look_up_group(id));
    const std::vector<std::string> members(group.members().begin(), group.members().end());
    for (const Result<v1::User>& listed : directory_.look_up(members)) {
      SMGATE_TRY(listed);
      // As in sending, a member who has no pin yet is no change.
      if (!device_.learn(*listed)) SMGATE_TRY(of(*listed, listed->id() + "/"));
    }
    return {};
  }

  Status of_archives() {
    SMGATE_ASSIGN(const std::vector<v1::User> listed, directory_.look_up_archives());
    SMGATE_ASSIGN(auto pinned, device_.pinned_archives());
    if (pinned) {
      if (device_.learn_archives(listed)) return {};
      SMGATE_ASSIGN(pinned, device_.pinned_archives());
    }
    SMGATE_TRY(ask(sdk::describe_archive_changes(pinned.value_or(std::vector<v1::User>()), listed),
                   "",
                   "An archive reads every message. Is that what the administrator has told you?"));
    return device_.pin_archives(listed);
  }

 private:
  Status of(const v1::User& listed, const std::string& prefix) {
    SMGATE_ASSIGN(std::optional<v1::User> pinned, device_.pinned(listed.id()));
    // Learning follows endorsed rotations, which nobody need be asked about.
    if (pinned) {
      if (device_.learn(listed)) return {};
      SMGATE_ASSIGN(pinned, device_.pinned(listed.id()));
    }
    const auto changes = sdk::describe_changes(pinned.value_or(v1::User()), listed);
    SMGATE_TRY(ask(changes, prefix, "Is that what " + listed.id() + " has told you?"));
    return changes.empty() ? Status() : device_.pin(listed);
  }

  Status ask(const std::vector<std::string>& changes, const std::string& prefix,
             const std::string& question) {
    for (const std::string& change : changes) tell("  " + accepted_.emplace_back(prefix + change));
    if (changes.empty() || yes_ || agreed(question)) return {};
    return sdk::kPeerChanged("That was not accepted. Answer y, or pass --yes.");
  }

  sdk::Device& device_;
  const sdk::Directory directory_;
  const bool yes_;
  std::vector<std::string> accepted_;
};

}  // namespace

Result<Party> Party::open(const PartyArguments& arguments, seconds patience) {
  const sdk::ConnectionOptions options = patient_and_talkative(patience);
  Party party;
  if (arguments.credential.empty()) {
    SMGATE_ASSIGN(
        party.device_,
        sdk::Device::load(arguments.as, {options, arguments.trust_directory, arguments.archive}));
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

sdk::Directory Party::directory() const {
  return device_ ? sdk::Directory(device_->connection()) : backend_->directory();
}

sdk::Attachments Party::attachments() const {
  return device_ ? device_->attachments() : backend_->attachments(address_);
}

std::vector<Result<sdk::Sent>> Party::send(std::span<const sdk::Outgoing> messages) {
  return device_ ? device_->send(messages) : backend_->send(address_, messages);
}

Status Party::receive(const sdk::Handlers& handlers, const sdk::Until& until) {
  return device_ ? device_->receive(handlers, until)
                 : backend_->receive({address_}, handlers, until);
}

Error Party::explained(Error error, const std::string& group) const {
  if (!error.is(sdk::kPeerChanged)) return error;
  const std::string whose = error.message.starts_with("The archives") ? "--archives"
                            : group.empty()                           ? "USER"
                                                                      : "--group " + group;
  error.message += " `smgate trust --as " + folder_ + " " + whose + "` does that.";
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
  const sdk::Identity self = device.identity();
  SMGATE_ASSIGN(const std::string keys, device.fingerprint());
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

Status rotate(const PartyArguments& party) {
  SMGATE_ASSIGN(sdk::Device device, sdk::Device::load(party.as, {patient_and_talkative()}));
  SMGATE_TRY(device.rotate_keys());
  const sdk::Identity self = device.identity();
  SMGATE_ASSIGN(const std::string keys, device.fingerprint());
  if (party.json) {
    const nlohmann::ordered_json report{{"key_version", self.key_version}, {"fingerprint", keys}};
    return print(report.dump() + '\n');
  }
  return print(to_string(self.address) + " has new keys, version " +
               std::to_string(self.key_version) + ", with fingerprint " + keys +
               ".\nAn older copy of its folder can no longer log in.\n");
}

Status trust(const PartyArguments& party, const TrustArguments& arguments) {
  SMGATE_ASSIGN(sdk::Device device, sdk::Device::load(party.as, {patient_and_talkative()}));
  Review review(device, arguments.yes);
  nlohmann::ordered_json report;
  std::string what;
  if (arguments.archives) {
    SMGATE_TRY(review.of_archives());
    what = "archives";
  } else if (!arguments.group.empty()) {
    SMGATE_TRY(review.of_group(arguments.group));
    report["group"] = arguments.group;
    what = "devices in " + arguments.group;
  } else {
    SMGATE_TRY(review.of_user(arguments.user));
    report["user"] = arguments.user;
    what = "devices of " + arguments.user;
  }
  report["changes"] = review.accepted();
  if (party.json) return print(report.dump() + '\n');
  return print(review.accepted().empty() ? "The " + what + " have not changed.\n"
                                         : "Accepted the " + what + ".\n");
}

}  // namespace smgate::tools
