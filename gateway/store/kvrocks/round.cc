#include "gateway/store/kvrocks/round.h"

#include "gateway/store/errors.h"

namespace smgate::gateway::kvrocks {
namespace {

constexpr Duration kFirstWait{250};
constexpr Duration kLongestWait{1000};
constexpr Duration kFirstNudge{8};
constexpr Duration kLongestNudge{128};

Command wait_for(uint32_t replicas, Duration time) {
  return {"WAIT", std::to_string(replicas), std::to_string(time.count())};
}

Error history_lost(const Endpoint& server) {
  return reason::kDamaged(
      server.to_string() +
      " lacks writes that replicas had confirmed, so accepted mail may be missing from it. Make a "
      "server that has them the primary, or see \"Lost writes\" in docs/kvrocks.md.");
}

/// What a job means by the word that it gave to `refuse`.
Error refusal_of(const std::string& word) {
  if (word == "stale") {
    return directory_changed();
  }
  if (word == "erased") return tenant_deleted();
  if (word == "no blob") return unknown_attachment();
  if (word == "reused") return attachment_id_reused();
  if (word == "unfinished") return too_many_unfinished_uploads();
  if (word == "unnamed") return too_many_unnamed_bytes();
  if (word == "full") return no_room_for_attachment();
  if (word == "raced") return reason::kStoreFailed("Another migration is running; let it finish.");
  return reason::kStoreFailed("Kvrocks could not make the change: " + word + ".");
}

}  // namespace

Result<RoundWriter> RoundWriter::open(std::shared_ptr<Session> session, Duration timeout,
                                      Required required) {
  RoundWriter writer(std::move(session), timeout, std::move(required));
  SMGATE_ASSIGN(writer.connection_, writer.session_->borrow());
  Result<Reply> loaded = writer.connection_->ask({"SCRIPT", "LOAD", Bytes(round_script())});
  if (writer.connection_->is_broken()) writer.session_->close();
  SMGATE_TRY(loaded);
  writer.script_ = std::move(loaded->text);
  return writer;
}

Result<RoundWriter::Written> RoundWriter::write(std::vector<Job> jobs, Bytes broadcasts,
                                                const Position& witness) {
  std::vector<Command> commands{{"MULTI"}, {"EVALSHA", script_, "0", u64(id_), witness.encode()}};
  for (Job& job : jobs) {
    Command& script = commands.back();
    script.push_back(std::move(job.name));
    script.push_back(u64(number_of(job.tenant)));
    script.push_back(std::to_string(job.arguments.size()));
    std::ranges::move(job.arguments, std::back_inserter(script));
  }
  if (!broadcasts.empty()) commands.push_back({"PUBLISH", key::kChannel, std::move(broadcasts)});
  commands.push_back({"EXEC"});

  Result<Reply> answers = transact(std::move(commands));
  if (connection_->is_broken()) session_->close();
  SMGATE_TRY(answers);
  Written written{Position::decode((*answers)[0].text)};
  if (answers->items.size() != jobs.size() + 1) return damaged("answer to a round");
  for (Reply& job : std::span(answers->items).subspan(1)) {
    job.items.resize(4);
    if (!job[0].text.empty()) {
      written.outcomes.emplace_back(refusal_of(job[0].text));
      continue;
    }
    written.outcomes.emplace_back(Outcome{TenantState::decode(job[1].text),
                                          TenantState::decode(job[2].text),
                                          std::move(job.items[3])});
  }
  return written;
}

Result<Reply> RoundWriter::transact(std::vector<Command> commands) {
  const Instant deadline = std::chrono::steady_clock::now() + timeout_;
  const size_t before_exec = commands.size() - 1;
  const uint32_t asked = required_();
  if (asked > 0) commands.push_back(wait_for(asked, kFirstWait));
  commands.push_back({"PING"});
  SMGATE_TRY(connection_->send(commands));

  // Kvrocks holds back all the replies until WAIT has one too.
  const auto receive = [&] {
    return asked > 0 ? receive_nudging(deadline) : connection_->receive();
  };
  for (size_t i = 0; i < before_exec; ++i) SMGATE_TRY(receive());
  SMGATE_ASSIGN(Reply results, receive());
  if (results[0].kind != Reply::kList) {
    return reason::kStoreFailed(session_->address().to_string() +
                                " refused a round: " + results[0].text + ".");
  }
  if (results[0].items.empty()) return history_lost(session_->address());
  // A transaction that cannot be written may be answered as if it had been, with an error after it.
  if (asked == 0) SMGATE_TRY(connection_->receive());
  if (asked > 0) SMGATE_TRY(await_replicas(deadline));
  return std::move(results.items[0]);
}

// In several short waits, since the number that is required may fall meanwhile.
Status RoundWriter::await_replicas(Instant deadline) {
  for (Duration time = kFirstWait;;) {
    SMGATE_ASSIGN(const int64_t confirmed, receive_count(deadline));
    const uint32_t asked = required_();
    if (confirmed >= asked) return {};
    const auto left = std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now());
    if (left <= Duration()) {
      return reason::kStoreFailed(session_->address().to_string() + " has " +
                                  std::to_string(confirmed) + " of the " + std::to_string(asked) +
                                  " replicas that must confirm a write.");
    }
    time = std::min(2 * time, kLongestWait);
    SMGATE_TRY(
        connection_->send(std::array{wait_for(asked, std::min(time, left)), Command{"PING"}}));
  }
}

// Kvrocks 2.14 may answer one WAIT twice. So each is followed by a PING, and of the answers before
// that one's the least counts: none is left over to be taken for a later round's.
Result<int64_t> RoundWriter::receive_count(Instant deadline) {
  SMGATE_ASSIGN(Reply reply, receive_nudging(deadline));
  int64_t least = reply.number;
  while (reply.kind == Reply::kNumber) {
    least = std::min(least, reply.number);
    SMGATE_ASSIGN(reply, receive_nudging(deadline));
  }
  return least;
}

// Kvrocks 2.14 asks replicas to confirm only as it sends them a write. A WAIT that comes just after
// its write has left would last until their next heartbeat, up to 2 s, so it is sent another.
Result<Reply> RoundWriter::receive_nudging(Instant deadline) {
  for (Duration patience = kFirstNudge; !connection_->has_reply(patience);
       patience = std::min(2 * patience, kLongestNudge)) {
    if (std::chrono::steady_clock::now() >= deadline) break;
    SMGATE_ASSIGN(std::shared_ptr<Connection> other, session_->borrow());
    const Result<Reply> nudged = other->ask({"SET", key::kNudge, ""});
    session_->give_back(std::move(other));
    SMGATE_TRY(nudged);
  }
  return connection_->receive();
}

Status RoundWriter::publish(Bytes broadcasts) {
  Command command{"PUBLISH", key::kChannel};
  command.push_back(std::move(broadcasts));
  const Result<Reply> reply = connection_->ask(command);
  if (connection_->is_broken()) session_->close();
  SMGATE_TRY(reply);
  return {};
}

}  // namespace smgate::gateway::kvrocks
