#pragma once

// The spellings and help of the commands in crypto.h. For main.cc alone: CLI11 is slow to compile.

#include "tools/cli/crypto.h"
#include "tools/cli/spelling.h"

namespace smgate::tools {

class CryptoCommandLine {
 public:
  void add_to(CLI::App& app, AddCommand add) {
    add_ = std::move(add);
    add_key(add_(app, "key", "Make, show and convert SM2 keys", "smgate key show key.pem", {}));
    add_sm2(add_(app, "sm2", "Encrypt, decrypt, sign and verify with SM2",
                 "smgate sm2 decrypt --key key.pem --in secret.sm2 --out secret.txt", {}));
    add_paper(add_(app, "paper", "Read the hybrid format of Lu, Juanatas and Abisado (2025)",
                   "smgate paper open --key rprk.hex --in sc.hex", {}));
  }

 private:
  CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& summary,
                        const std::string& example, Status (*action)(const CryptoArguments&)) {
    return add_(parent, name, summary, "smgate " + parent.get_name() + " " + name + " " + example,
                [this, action] { return action(arguments_); });
  }

  static CLI::Option* file(CLI::App& command, const char* name, std::string& target,
                           const char* help) {
    return command.add_option(name, target, help)->type_name(*name == '-' ? "FILE" : "");
  }

  static void choice(CLI::App& command, const char* name, std::string& target,
                     const std::vector<std::string>& choices, const char* help) {
    std::string listed;
    for (const std::string& one : choices) listed += (listed.empty() ? "" : "|") + one;
    command.add_option(name, target, help)
        ->transform(CLI::IsMember(choices, CLI::ignore_case).description(""))
        ->type_name(listed);
  }

  void add_key_input(CLI::App& command, const char* name, const char* help) {
    file(command, name, arguments_.key, help)->required();
    file(command, "--password-file", arguments_.password_file, "Its first line opens the key");
  }

  void add_key_output(CLI::App& command, const std::vector<std::string>& formats,
                      const char* password_option) {
    file(command, "--out", arguments_.out, "A new file (stdout)");
    choice(command, "--format", arguments_.format, formats, "The structure (pkcs8, or spki)");
    choice(command, "--encoding", arguments_.encoding, {"pem", "der", "hex", "base64", "binary"},
           "How to write it (pem, or hex for bare numbers)");
    file(command, password_option, arguments_.new_password_file, "Its first line protects the key");
  }

  void add_key(CLI::App& key) {
    CLI::App& generate = add_command(key, "generate", "Make a private key",
                                     "--out key.pem --public-out public.pem", generate_key);
    add_key_output(generate, {"pkcs8", "sec1", "raw"}, "--password-file");
    file(generate, "--public-out", arguments_.public_out, "A new file for the public key");

    CLI::App& show = add_command(key, "show", "Say what a key is, and print its public key",
                                 "--json key.pem", show_key);
    add_key_input(show, "FILE", "A key or certificate, in any form");
    add_json(show, arguments_.json);

    CLI::App& convert = add_command(key, "convert", "Write a key in another form",
                                    "key.pem --public --format raw", convert_key);
    add_key_input(convert, "FILE", "A key or certificate, in any form");
    convert.add_flag("--public", arguments_.only_public, "Write only the public key");
    add_key_output(convert, {"pkcs8", "sec1", "spki", "raw", "bare", "compressed"},
                   "--new-password-file");
  }

  void add_sm2(CLI::App& sm2) {
    CLI::App& encrypt =
        add_command(sm2, "encrypt", "Encrypt for a public key",
                    "--key public.pem --in secret.txt --out secret.sm2", sm2_encrypt);
    CLI::App& decrypt = add_command(sm2, "decrypt", "Decrypt a ciphertext in any form",
                                    "--key key.pem --in secret.sm2 --out secret.txt", sm2_decrypt);
    CLI::App& sign = add_command(sm2, "sign", "Sign a message",
                                 "--key key.pem --in a.txt --signature a.sig", sm2_sign);
    CLI::App& verify = add_command(sm2, "verify", "Check a signature in any form",
                                   "--key public.pem --in a.txt --signature a.sig", sm2_verify);
    for (CLI::App* command : {&encrypt, &decrypt, &sign, &verify}) {
      add_key_input(*command, "--key", "The key, in any form");
      file(*command, "--in", arguments_.in, "The input (stdin)");
    }
    for (CLI::App* command : {&encrypt, &decrypt}) {
      file(*command, "--out", arguments_.out, "The output (stdout)");
      choice(*command, "--format", arguments_.format, {"auto", "der", "c1c3c2", "c1c2c3"},
             command == &encrypt ? "The layout (auto, which writes der)" : "The layout (auto)");
    }
    choice(encrypt, "--c1", arguments_.c1, {"uncompressed", "bare", "compressed"},
           "C1 with 04, without it, or as 02 or 03 and x (uncompressed)");
    for (CLI::App* command : {&sign, &verify}) {
      file(*command, "--signature", arguments_.signature, "The signature's file")->required();
      const auto id = [&](const char* name, std::optional<std::string>& target, const char* help) {
        return command->add_option_function<std::string>(
            name, [&target](const auto& value) { target = value; }, help);
      };
      CLI::Option* text = id("--id", arguments_.id, "The signer's user ID (1234567812345678)");
      id("--id-hex", arguments_.id_hex, "The same, in hex")->type_name("HEX")->excludes(text);
    }
    choice(sign, "--format", arguments_.format, {"der", "raw"}, "raw is r || s (der)");
    for (CLI::App* command : {&encrypt, &sign}) {
      choice(*command, "--encoding", arguments_.encoding, {"binary", "hex", "base64"},
             "How to write it (binary)");
    }
    add_json(decrypt, arguments_.json);
    add_json(verify, arguments_.json);
  }

  void add_paper(CLI::App& paper) {
    CLI::App& open =
        add_command(paper, "open", "Check and open SC1, SC2 and SC3, and print the ACK",
                    "--key rprk.hex --in sc.hex", open_paper);
    add_key_input(open, "--key", "The receiver's private key, in any form");
    open.add_option("--in", arguments_.blocks, "SC, or its three blocks in order (stdin)")
        ->type_name("FILE");
    file(open, "--out", arguments_.out, "Save the message here, and print only the ACK");
    add_json(open, arguments_.json);
  }

  AddCommand add_;
  CryptoArguments arguments_;
};

}  // namespace smgate::tools
