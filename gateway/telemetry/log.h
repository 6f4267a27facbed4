#pragma once

// The process's log, on stderr. Never pass it a message's text, a user's name, a key or a token;
// an Error's message may name a user, so for a caller's mistakes log the reason alone.

#include <string_view>

namespace smgate::gateway::log {

enum class Level { kDebug, kInfo, kWarning, kError };

void set_level(Level level);
bool enabled(Level level);
void write(Level level, std::string_view line);

inline void debug(std::string_view line) { write(Level::kDebug, line); }
inline void info(std::string_view line) { write(Level::kInfo, line); }
inline void warning(std::string_view line) { write(Level::kWarning, line); }

}  // namespace smgate::gateway::log
