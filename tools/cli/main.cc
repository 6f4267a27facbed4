// The command line's spellings and help. What the commands do is behind commands.h.

#include <absl/synchronization/mutex.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "tools/cli/commands.h"
#include "tools/io/output.h"
#include "tools/trial/demo.h"
#include "tools/trial/load.h"

namespace smgate::tools {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

/// A whole number within bounds. CLI11 alone would take "-1" as the largest unsigned number.
CLI::Validator between(int64_t least, int64_t most) {
  const auto check = [=](const std::string& text) -> std::string {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    const bool decimal = error == std::errc() && *end == '\0' && std::to_string(value) == text;
    if (decimal && value >= least && value <= most) return {};
    return "\"" + text + "\" is not a whole number from " + std::to_string(least) + " to " +
           std::to_string(most);
  };
  return {check, ""};
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "smgate " SMGATE_VERSION);
    app_.footer("Example:\n  smgate demo\n\n`smgate COMMAND --help` tells more about each.");
    app_.get_formatter()->column_width(32);
    add_serve();
    add_demo();
    add_load();
    add_tenant();
    add_user();
    add_enrol_and_trust();
    add_send();
    add_recv();
    add_sm3();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& help_or_version) {
      return app_.exit(help_or_version);
    } catch (const CLI::ParseError& error) {
      tell("smgate: " + std::string(error.what()) + "\nSee `" + path_of(chosen()) + " --help`.");
      return kBadUsage;
    }
    const auto action = actions_.find(chosen());
    if (action == actions_.end()) {
      std::cerr << app_.help();
      return kBadUsage;
    }
    // gRPC would log each failed handshake, which the client commands report in their own words.
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet.
    if (chosen()->get_name() != "serve") setenv("GRPC_VERBOSITY", "NONE", 0);
    const Status status = action->second();
    if (status) return 0;
    complain(status.error());
    return kFailed;
  }

 private:
  using Action = std::function<Status()>;

  const CLI::App* chosen() const {
    const CLI::App* command = &app_;
    while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
    return command;
  }

  static std::string path_of(const CLI::App* command) {
    const CLI::App* parent = command->get_parent();
    return (parent != nullptr ? path_of(parent) + " " : "") + command->get_name();
  }

  CLI::App& add(CLI::App& parent, const std::string& name, const std::string& summary,
                const std::string& example, Action action = {}) {
    parent.require_subcommand(0, 1);
    CLI::App& command = *parent.add_subcommand(name, summary);
    command.require_subcommand(0, 0)->footer("Example:\n  " + example);
    if (action) actions_[&command] = std::move(action);
    return command;
  }

  static void add_json(CLI::App& command, bool& json) {
    command.add_flag("--json", json, "Report as JSON");
  }

  void add_serve() {
    CLI::App& serve = add(app_, "serve", "Run a gateway until SIGTERM or Ctrl-C",
                          "smgate serve --data /var/lib/smgate --listen 0.0.0.0:7443",
                          [this] { return gateway::serve(serve_); });
    const auto setting = [&](const char* name, auto& target, const char* help, const char* type) {
      serve
          .add_option_function<std::string>(
              name, [&target](const std::string& value) { target = value; }, help)
          ->type_name(type);
    };
    setting("--config", serve_.config, "A TOML file of settings", "FILE");
    setting("--data", serve_.data, "Where to keep everything (./smgate-data)", "DIR");
    setting("--listen", serve_.listen, "For devices and backends; port 0 is any", "HOST:PORT");
    setting("--admin-listen", serve_.admin_listen, "For the operator", "HOST:PORT");
  }

  static void add_trial_options(CLI::App& command, TrialOptions& options) {
    add_json(command, options.json);
    command
        .add_option("--gateway", options.gateway,
                    "Use a running gateway: its data folder or its operator.json")
        ->type_name("PATH");
  }

  void add_demo() {
    CLI::App& demo = add(app_, "demo", "Send mail through a gateway of its own, and check it all",
                         "smgate demo README.md photo.jpg", [this] { return tools::demo(demo_); });
    add_trial_options(demo, demo_);
    demo.add_option("FILE", demo_.files, "What to send (chat and some binary)")->type_name("");
  }

  void add_load() {
    CLI::App& load = add(app_, "load", "Measure a gateway under load, checking every message",
                         "smgate load --custody gateway --messages 100000",
                         [this] { return tools::load(load_); });
    add_trial_options(load, load_);
    const auto number = [&](const char* name, size_t& target, const char* help, int64_t least,
                            int64_t most) {
      return load.add_option(name, target, help)
          ->check(between(least, most))
          ->type_name("N")
          ->capture_default_str();
    };
    add_custody(load, load_.custody, "Who holds the recipients' keys");
    number("--tenants", load_.tenants, "Tenants", 1, 1'000);
    number("--users", load_.users, "Users in all; each tenant gets at least two", 1, 1'000'000);
    number("--size", load_.size, "The size of each message", 0, 64 << 20)->type_name("BYTES");
    load.add_option("--messages", load_.messages, "Messages in all (50000, or 256 MiB of them)")
        ->check(between(1, 100'000'000))
        ->type_name("N");
    number("--rate", load_.rate, "Messages a second; 0 is as fast as they go", 0, 10'000'000);
    load.add_flag("--stream-per-device", load_.stream_per_device,
                  "Connect each device, in place of one backend for each tenant");
  }

  static void add_custody(CLI::App& command, std::string& custody, const std::string& help) {
    command.add_option("--custody", custody, help + " (device)")
        ->check(CLI::IsMember({"device", "gateway"}).description(""))
        ->type_name("device|gateway");
  }

  /// A command that calls the gateway as its operator.
  CLI::App& add_admin(CLI::App& parent, const std::string& name, const std::string& summary,
                      const std::string& example, Status (*action)(const AdminArguments&)) {
    CLI::App& command = add(parent, name, summary, path_of(&parent) + " " + name + example,
                            [this, action] { return action(admin_); });
    command.add_option("--data", admin_.data, "The gateway's data folder (./smgate-data)")
        ->type_name("DIR");
    command.add_option("--credential", admin_.credential, "Use this in place of its operator.json")
        ->type_name("FILE");
    if (name != "revoke") add_json(command, admin_.json);
    if (action != list_tenants) positional(command, "TENANT", admin_.tenant, "The tenant's name");
    return command;
  }

  static void positional(CLI::App& command, const char* name, std::string& target,
                         const char* help) {
    command.add_option(name, target, help)->required()->type_name("");
  }

  void add_days(CLI::App& command, const std::string& help) {
    command.add_option("--days", admin_.days, help)->check(between(1, 36'500))->type_name("N");
  }

  void add_tenant() {
    CLI::App& tenant = add(app_, "tenant", "Manage tenants and their backends' tokens",
                           "smgate tenant create acme");
    CLI::App& create = add_admin(tenant, "create", "Create a tenant", " acme", create_tenant);
    create.add_flag("--gateway-custody", admin_.gateway_custody,
                    "Let the gateway hold keys for its users");
    create.add_option("--weight", admin_.weight, "Its share when tenants compete (1)")
        ->check(between(1, 1'000))
        ->type_name("N");
    add_admin(tenant, "list", "List the tenants", "", list_tenants);

    CLI::App& token = add(tenant, "token", "Manage the tokens of a tenant's backends",
                          "smgate tenant token create acme --out backend.json");
    CLI::App& make = add_admin(token, "create", "Write a credential for a backend",
                               " acme --scope submit --user bot --out bot.json", create_token);
    make.add_option("--out", admin_.out, "The new file to write")->required()->type_name("FILE");
    make.add_option("--scope", admin_.scopes, "Some of directory,submit,read (all three)")
        ->check(CLI::IsMember({"directory", "submit", "read"}).description(""))
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("SCOPE");
    make.add_option("--user", admin_.users, "A user that it may act for (any)")
        ->allow_extra_args(false)
        ->type_name("USER");
    add_days(make, "How long it lasts (365)");
    add_admin(token, "list", "List a tenant's tokens", " acme", list_tokens);
    positional(
        add_admin(token, "revoke", "Void a token and close its streams", " acme ID", revoke_token),
        "ID", admin_.token_id, "As `list` shows it");
  }

  void add_user() {
    CLI::App& user = add(app_, "user", "Manage a tenant's users and devices",
                         "smgate user add acme alice | smgate enrol alice");
    CLI::App& make = add_admin(user, "add", "Add a user with one device, and print its invitation",
                               " acme alice | smgate enrol alice", tools::add_user);
    CLI::App& invite = add_admin(user, "invite", "Print an invitation for another device of a user",
                                 " acme alice tablet", invite_device);
    add_admin(user, "list", "List a tenant's users and devices", " acme", list_users);
    CLI::App& revoke = add_admin(user, "revoke", "Shut a device out for good", " acme alice tablet",
                                 revoke_device);
    for (CLI::App* command : {&make, &invite, &revoke}) {
      positional(*command, "USER", admin_.user, "The user's id");
      if (command != &make) positional(*command, "DEVICE", admin_.device, "The device's name");
      if (command != &revoke) add_days(*command, "How long the invitation lasts (7)");
    }
    make.add_option("--device", admin_.device, "The device's name (main)")->type_name("NAME");
    add_custody(make, admin_.custody, "Who holds its keys");
  }

  void add_enrol_and_trust() {
    CLI::App& join = add(app_, "enrol", "Make a device's keys, and enrol them with an invitation",
                         "smgate user add acme alice | smgate enrol alice",
                         [this] { return enrol(party_, invitation_); });
    join.alias("enroll");
    positional(join, "FOLDER", party_.as, "A new folder for the device");
    join.add_option("INVITATION", invitation_, "smgate-invite:... (read from stdin)")
        ->type_name("");
    add_json(join, party_.json);

    CLI::App& accept =
        add(app_, "trust", "Accept a change in a user's devices", "smgate trust --as alice bob",
            [this] { return trust(party_, peer_, yes_); });
    accept.add_option("--as", party_.as, "The device's folder")->required()->type_name("FOLDER");
    positional(accept, "USER", peer_, "Whose devices to accept");
    accept.add_flag("--yes", yes_, "Accept without asking");
    add_json(accept, party_.json);
  }

  void add_party(CLI::App& command) {
    command.add_option("--as", party_.as, "A device's folder; with --credential, a user")
        ->required()
        ->type_name("WHO");
    CLI::Option* credential = command.add_option(
        "--credential", party_.credential, "A backend's, to act for a user in gateway custody");
    credential->type_name("FILE");
    command.add_option("--device", party_.device, "That user's device (main)")
        ->needs(credential)
        ->type_name("NAME");
    command.add_flag("--trust-directory", party_.trust_directory,
                     "Accept any change in users' devices");
    add_json(command, party_.json);
  }

  void add_send() {
    CLI::App& command = add(app_, "send", "Send text, files or stdin to a user",
                            "smgate send --as alice --to bob --receipt 'Lunch at noon?'",
                            [this] { return send(party_, send_); });
    add_party(command);
    command.add_option("--to", send_.to, "The addressee")->required()->type_name("USER");
    command.add_option("TEXT", send_.words, "The message (read from stdin)")->type_name("");
    command.add_option("--file", send_.files, "Send each as a message")->type_name("FILE");
    command.add_flag("--receipt", send_.receipt, "Ask for a receipt, which `recv` will show");
    command.add_option("--direct", send_.direct, "Encrypt with SM2 alone, to this one device")
        ->type_name("DEVICE");
    command.add_option("--id", send_.id, "A name that the gateway accepts once in 24 hours")
        ->type_name("NAME");
  }

  void add_recv() {
    CLI::App& command = add(app_, "recv", "Show messages and receipts as they come",
                            "smgate recv --as bob", [this] { return recv(party_, recv_); });
    add_party(command);
    command.add_flag("--once", recv_.once, "Stop when nothing more is waiting");
    command.add_option("--count", recv_.count, "Stop after this many, and fail with fewer")
        ->check(between(1, INT32_MAX))
        ->type_name("N");
    command.add_option("--timeout", recv_.timeout_seconds, "Stop after this long")
        ->check(between(1, INT32_MAX))
        ->type_name("SECONDS");
    command.add_option("--out", recv_.out, "Where files and binary go (./received)")
        ->type_name("DIR");
    command.add_flag("--raw", recv_.raw, "Write the messages' bytes to stdout, and nothing else")
        ->excludes("--json", "--out");
  }

  void add_sm3() {
    add(app_, "sm3", "Print SM3 digests, as sha256sum does", "smgate sm3 *.iso",
        [this] { return sm3(hashed_); })
        .add_option("FILE", hashed_, "What to hash; - or nothing is stdin")
        ->type_name("");
  }

  CLI::App app_{"smgate relays and stores messages encrypted with SM2, SM3 and SM4.", "smgate"};
  std::map<const CLI::App*, Action> actions_;

  gateway::ServeOptions serve_;
  DemoOptions demo_;
  LoadOptions load_;
  AdminArguments admin_;
  PartyArguments party_;
  std::string invitation_;
  std::string peer_;
  bool yes_ = false;
  SendArguments send_;
  RecvArguments recv_;
  std::vector<std::string> hashed_{"-"};
};

}  // namespace
}  // namespace smgate::tools

int main(int argc, char** argv) {
  // A closed pipe becomes an error to report, after acknowledging and cleaning up.
  std::signal(SIGPIPE, SIG_IGN);
  // Debian builds Abseil with its debugging aid on, which puts a graph search under one global lock
  // into each of gRPC's nested locks.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  try {
    return smgate::tools::CommandLine().run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "smgate: " << error.what() << '\n';
    return smgate::tools::kFailed;
  }
}
