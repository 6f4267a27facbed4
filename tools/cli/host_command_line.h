#pragma once

// The spellings and help of the commands that work on a gateway's own machine. For main.cc alone.

#include "tools/cli/host_commands.h"
#include "tools/cli/spelling.h"

namespace smgate::tools {

class HostCommandLine {
 public:
  void add_to(CLI::App& app, AddCommand add) {
    add_ = std::move(add);
    add_backup(app);
    add_restore(app);
    add_verify(app);
    add_json(add_host(app, "migrate", "Move a stopped gateway's store to Kvrocks, and verify it",
                      "", migrate),
             host_.json);
    add_master_key(add_(app, "master-key", "Make, name or replace the master key",
                        "smgate master-key rotate", {}));
    add_host(add_(app, "operator-token", "Manage the token in operator.json",
                  "smgate operator-token replace", {}),
             "replace", "Void the operator's token, and write a new one", "",
             replace_operator_token);
    CLI::App& reload =
        add_host(add_(app, "tls", "Manage the TLS certificates", "smgate tls reload", {}), "reload",
                 "Take up new certificates, and keep connections open", "", reload_tls);
    reload.add_flag("--distrust-previous", host_.distrust_previous,
                    "Refuse logins under the earlier ones, whose key has leaked");
    add_json(reload, host_.json);
    add_json(add_host(app, "selftest", "Test this machine's CPU, GPUs and disk", "", self_test),
             host_.json);
  }

 private:
  using Action = Status (*)(const HostArguments&);

  CLI::App& add_host(CLI::App& parent, const std::string& name, const std::string& summary,
                     const std::string& example, Action action) {
    CLI::App& command =
        add_(parent, name, summary,
             path_of(&parent) + " " + name + " --config /etc/smgate/smgate.toml" + example,
             [this, action] { return action(host_); });
    const auto path = [&](const char* option, auto& target, const char* help, const char* type) {
      command
          .add_option_function<std::string>(
              option, [&target](const std::string& value) { target = value; }, help)
          ->type_name(type);
    };
    path("--config", host_.gateway.config, "The gateway's settings", "FILE");
    path("--data", host_.gateway.data, "Its data folder (./smgate-data)", "DIR");
    return command;
  }

  void add_key_and_json(CLI::App& command, const std::string& help) {
    command.add_option("--master-key", host_.master_key, help + ": a file or a pkcs11: URI")
        ->type_name("PATH");
    add_json(command, host_.json);
  }

  CLI::Option* add_backup_id(CLI::App& command) {
    return command.add_option("--id", host_.backup_id, "Which backup (the newest)")
        ->check(between(1, UINT32_MAX))
        ->type_name("N");
  }

  void add_backup(CLI::App& app) {
    CLI::App& command = add_host(app, "backup", "Back up a running or stopped gateway's store",
                                 " --to /mnt/backups --keep 14", back_up);
    command.add_option("--to", host_.backups, "A new folder, or one of earlier backups")
        ->required()
        ->type_name("DIR");
    command.add_option("--keep", host_.keep, "Then delete all but so many (none is deleted)")
        ->check(between(1, UINT32_MAX))
        ->type_name("N");
    add_json(command, host_.json);
  }

  void add_restore(CLI::App& app) {
    CLI::App& command = add_host(app, "restore", "Check a backup, and make a store of it",
                                 " --from /mnt/backups", restore);
    command.add_option("--from", host_.backups, "The folder of backups")
        ->required()
        ->type_name("DIR");
    CLI::Option* id = add_backup_id(command);
    CLI::Option* replace =
        command.add_flag("--replace", host_.replace, "Move the present store aside");
    command.add_flag("--yes", host_.yes, "Do that without asking");
    command.add_flag("--despite-damage", host_.despite_damage,
                     "Go on even if some mail, records or attachments are damaged");
    command.add_flag("--list", host_.list, "Only list the backups, and the key that each needs")
        ->excludes(id, replace);
    add_key_and_json(command, "The key of the backup's time");
  }

  void add_verify(CLI::App& app) {
    CLI::App& command = add_host(
        app, "verify", "Read all of a store or a backup, and name what is damaged", "", verify);
    CLI::Option* backups =
        command.add_option("--backup", host_.backups, "Check a backup in this folder instead")
            ->type_name("DIR");
    add_backup_id(command)->needs(backups);
    add_key_and_json(command, "In place of the configured key");
  }

  void add_master_key(CLI::App& parent) {
    CLI::App& create = add_(parent, "create", "Make a master key in a file or on a token",
                            "smgate master-key create /etc/smgate/master.key",
                            [this] { return create_master_key(host_); });
    positional(create, "KEY", host_.new_key, "A new file, or a pkcs11: URI");
    add_json(create, host_.json);
    add_key_and_json(add_host(parent, "show", "Print a master key's name", "", show_master_key),
                     "In place of the configured key");
    CLI::App& rotate =
        add_host(parent, "rotate", "Put the store under another master key", "", rotate_master_key);
    rotate
        .add_option("--to", host_.new_key,
                    "A file, made if need be, or a pkcs11: URI (a new key in the same file)")
        ->type_name("PATH");
    add_key_and_json(rotate, "The present key, if the configured one is out of reach");
  }

  AddCommand add_;
  HostArguments host_;
};

}  // namespace smgate::tools
