#pragma once

// Answers the shells' scripts in configs/completion/ from the parser's own tree, so that what they
// offer is what it takes. For main.cc alone.

#include <CLI/CLI.hpp>
#include <span>
#include <string>
#include <vector>

namespace smgate::tools {

inline constexpr std::string_view kCompleteCommand = "__complete";

namespace completion {

/// What the words before the cursor have settled.
struct Position {
  const CLI::App* command = nullptr;
  const CLI::Option* awaiting_value = nullptr;
  size_t operands = 0;
};

inline const CLI::Option* option_with_value(const CLI::App& command, const std::string& word) {
  const CLI::Option* option = command.get_option_no_throw(word);
  return option != nullptr && option->get_items_expected_max() > 0 ? option : nullptr;
}

inline Position follow(const CLI::App& app, std::span<const std::string> words) {
  Position at{&app};
  for (const std::string& word : words) {
    if (std::exchange(at.awaiting_value, nullptr) != nullptr) continue;
    if (word.size() > 1 && word.starts_with('-')) {
      at.awaiting_value = option_with_value(*at.command, word);
      continue;
    }
    const std::vector<const CLI::App*> named =
        at.command->get_subcommands([&](const CLI::App* child) { return child->check_name(word); });
    at = named.empty() ? Position{at.command, nullptr, at.operands + 1} : Position{named.front()};
  }
  return at;
}

inline const CLI::Option* next_operand(const Position& at) {
  size_t taken = 0;
  for (const CLI::Option* option : at.command->get_options()) {
    if (!option->get_positional()) continue;
    taken += static_cast<size_t>(option->get_items_expected_max());
    if (taken > at.operands) return option;
  }
  return nullptr;
}

inline std::string line(const std::string& word, const std::string& help, std::string_view start) {
  return word.starts_with(start) ? word + '\t' + help.substr(0, help.find('\n')) + '\n' : "";
}

/// The help's name for a value says what it is: a path, a choice such as `a|b`, or free text.
inline std::string values(const CLI::Option* option, std::string_view start) {
  std::string answer = "words\n";
  if (option == nullptr) return answer;
  std::string type = option->get_type_name();
  if (type.empty()) type = option->get_single_name();
  type = type.substr(0, type.find(':'));
  if (type == "FILE" || type == "PATH") return "files\n";
  if (type == "DIR" || type == "FOLDER" || type == "WHO") return "folders\n";
  if (type.find('|') == std::string::npos) return answer;
  std::istringstream choices(type);
  for (std::string choice; std::getline(choices, choice, '|');) answer += line(choice, "", start);
  return answer;
}

inline std::string options(const CLI::App& command, std::string_view start) {
  std::string answer = "words\n";
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;  // Hidden from the help too.
    for (const std::string& name : option->get_lnames()) {
      answer += line("--" + name, option->get_description(), start);
    }
  }
  return answer;
}

}  // namespace completion

/// `words` are those after the program's name; the last, which may be empty, is under the cursor.
/// The answer's first line is `files`, `folders` or `words`. Each word then has a line: itself, a
/// tab and its help.
inline std::string complete(const CLI::App& app, const std::vector<std::string>& words) {
  using namespace completion;
  const std::string& start = words.back();
  const Position at = follow(app, std::span(words).first(words.size() - 1));
  if (at.awaiting_value != nullptr) return values(at.awaiting_value, start);
  if (start.starts_with('-')) {
    const size_t equals = start.find('=');
    if (equals == std::string::npos) return options(*at.command, start);
    return values(option_with_value(*at.command, start.substr(0, equals)),
                  start.substr(equals + 1));
  }
  const std::vector<const CLI::App*> children = at.command->get_subcommands(
      [](const CLI::App* child) { return !child->get_group().empty(); });
  if (children.empty()) return values(next_operand(at), start);
  std::string answer = "words\n";
  for (const CLI::App* child : children) {
    answer += line(child->get_name(), child->get_description(), start);
  }
  return answer;
}

}  // namespace smgate::tools
