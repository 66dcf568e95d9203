#include "commands/fabric/protocol/connection.hpp"

namespace gdr::fabric {
namespace {

constexpr Seconds redial_after{0.1};

enum class CallRole { caller, called };

// Each direction between two hosts has a password of its own, so that a program which sits on a host's port and is
// called there cannot answer by repeating what it heard.
std::uint64_t password_for(const Identity& identity, CallRole role, Rank from, Rank to) {
  return checksum(say("{} {} {} {}", role == CallRole::caller ? "caller" : "called", from, to, identity.token));
}

std::string version_of(const Identity& identity) { return say("{} (protocol {})", identity.version, protocol_number); }

}  // namespace

Connection::Connection(Exchange& exchange, Rank peer, Purpose purpose)
    : exchange_(exchange), dialled_(true), peer_(peer), purpose_(purpose), began_(exchange.now) {
  dial();
}

Connection::Connection(Exchange& exchange, std::unique_ptr<Stream> accepted)
    : exchange_(exchange), dialled_(false), stream_(std::move(accepted)), began_(exchange.now) {}

void Connection::dial() {
  stream_ = exchange_.network.dial(peer_);
  say_hello();
}

void Connection::say_hello() {
  const Identity& identity = exchange_.identity;
  const Seconds join_time = std::clamp(exchange_.deadlines.join_by - exchange_.now, Seconds(0), Seconds(1e6));
  const Hello hello{
      .rank = identity.rank,
      .password = password_for(identity, dialled_ ? CallRole::caller : CallRole::called, identity.rank, peer_),
      .version = version_of(identity),
      .host_count = static_cast<std::uint32_t>(exchange_.host_count()),
      .purpose = purpose_,
      .join_milliseconds = static_cast<std::int32_t>(join_time.count() * 1000)};
  stream_->write(write_note(hello) + "\n");
  last_sent_ = exchange_.now;
}

void Connection::send(Note note) {
  if (!is_open()) return;
  stream_->write(write_note(std::move(note)) + "\n");
  last_sent_ = exchange_.now;
}

std::optional<Note> Connection::take() {
  if (inbox_.empty()) return std::nullopt;
  Note note = std::move(inbox_.front());
  inbox_.pop_front();
  return note;
}

void Connection::step() {
  if (stream_) read_lines();
  if (stream_ && stream_->ending()) drop_stream(*stream_->ending());
  if (state_ != State::ended) mind_the_time();
}

void Connection::read_lines() {
  const std::string bytes = stream_->read();
  if (bytes.empty()) return;
  last_heard_ = exchange_.now;
  const std::string text = std::move(unread_) + bytes;
  unread_.clear();
  std::string_view rest = text;
  while (stream_ && contains(rest, "\n")) {
    const auto [line, after] = cut(rest, '\n');
    rest = after;
    hear(line);
  }
  if (!stream_) return;
  unread_ = rest;
  if (unread_.size() > (is_open() ? most::line_bytes : most::hello_bytes))
    drop_stream("it sent a line that is too long");
}

void Connection::hear(std::string_view line) {
  std::optional<Note> note;
  if (is_open() || line.size() <= most::hello_bytes) note = read_note(line);
  const Hello* hello = note ? std::get_if<Hello>(&*note) : nullptr;
  if (!is_open() && hello) {
    hear_hello(*hello);
  } else if (!is_open() || !note) {
    drop_stream("it sent something that is no message of gdr-doctor");
  } else if (!std::holds_alternative<Alive>(*note)) {
    inbox_.push_back(std::move(*note));
  }
}

void Connection::hear_hello(const Hello& hello) {
  const Identity& identity = exchange_.identity;
  const Rank sender = dialled_ ? peer_ : hello.rank;
  const std::uint64_t expected =
      password_for(identity, dialled_ ? CallRole::called : CallRole::caller, sender, identity.rank);
  if (hello.password != expected || sender == identity.rank) return drop_stream("it does not know the token");
  if (!dialled_) {
    peer_ = sender;
    purpose_ = hello.purpose;
    say_hello();
  }
  if (hello.version != version_of(identity)) {
    end(Absence::Reason::other_version, say("{}, not {}", hello.version, version_of(identity)));
  } else if (hello.host_count != exchange_.host_count() || sender >= exchange_.host_count()) {
    end(Absence::Reason::other_list, say("{} hosts, not {}", hello.host_count, exchange_.host_count()));
  } else {
    state_ = State::open;
    was_open_ = true;
    peers_join_by_ = exchange_.now + std::chrono::milliseconds(hello.join_milliseconds);
  }
}

// A host that was dialled in vain may be late, or its port may still belong to an earlier run, so it is dialled again.
void Connection::drop_stream(const std::string& why) {
  if (is_open()) {
    end(Absence::Reason::lost, why);
  } else if (dialled_) {
    const auto reason = stream_->was_connected() ? Absence::Reason::refused : Absence::Reason::unreached;
    if (reason >= last_attempt_.reason) last_attempt_ = {.reason = reason, .detail = why};
  } else {
    state_ = State::ended;
  }
  stream_.reset();
  unread_.clear();
}

void Connection::end(Absence::Reason reason, const std::string& detail) {
  state_ = State::ended;
  absence_ = {.rank = peer_, .reason = reason, .detail = detail};
  stream_.reset();
}

// An attempt that has long been without an answer says more than those that failed before it.
void Connection::give_up() {
  const bool unanswered = stream_ && exchange_.now - last_sent_ > exchange_.deadlines.last_try / 2;
  if (unanswered) last_attempt_ = {.reason = Absence::Reason::silent};
  end(last_attempt_.reason, last_attempt_.detail);
}

void Connection::mind_the_time() {
  const Seconds now = exchange_.now;
  const Deadlines& deadlines = exchange_.deadlines;
  if (is_open()) {
    if (now - last_sent_ > deadlines.silence / 5) send(Alive{});
    if (now - last_heard_ > deadlines.silence)
      end(Absence::Reason::lost, say("it said nothing for {:.0f} s", deadlines.silence.count()));
  } else if (!dialled_) {
    if (now - began_ > deadlines.silence) drop_stream("");
  } else if (now > std::max(deadlines.join_by, began_ + deadlines.last_try)) {
    give_up();
  } else if (!stream_ && now - last_sent_ > redial_after) {
    dial();
  }
}

}  // namespace gdr::fabric
