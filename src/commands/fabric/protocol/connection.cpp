#include "commands/fabric/protocol/connection.hpp"

#include <cmath>

#include "os/keys.hpp"

namespace gdr::fabric {
namespace {

constexpr Seconds redial_after{0.1};

// The label keeps a code that was made for one use from serving another.
std::string greeting_mac(std::string_view key, std::string_view label, const Hello& hello,
                         std::string_view answer = "") {
  return mac_of(key, say("{}\n{}\n{}\n{}\n{}", label, hello.from, hello.to, hello.nonce, answer));
}

// A line cannot be changed, repeated, left out or sent back to its sender.
std::string seal_of(std::string_view session_key, bool by_caller, std::uint64_t number, std::string_view text) {
  return mac_of(session_key, say("{} {} {}", by_caller, number, text));
}

std::optional<Absence> disagreement(const Terms& ours, const Terms& theirs) {
  using enum Absence::Reason;
  const auto both_differ = [](const std::string& one, const std::string& other) {
    return !one.empty() && !other.empty() && one != other;
  };
  const auto differ = [](Absence::Reason reason, const std::string& detail) {
    return Absence{.reason = reason, .detail = detail};
  };
  if (theirs.version != ours.version)
    return differ(other_version, say("it runs version {}, not {}", theirs.version, ours.version));
  if (theirs.host_count != ours.host_count)
    return differ(other_list, say("its host list has {} hosts, not {}", theirs.host_count, ours.host_count));
  if (both_differ(theirs.host_list, ours.host_list)) return differ(other_list, "its host list names other hosts");
  if (theirs.options != ours.options)
    return differ(other_options, say("its options are {}, not {}", theirs.options, ours.options));
  if (both_differ(theirs.job, ours.job))
    return differ(other_options, say("it belongs to the job with {}, not {}", theirs.job, ours.job));
  return std::nullopt;
}

}  // namespace

Connection::Connection(Exchange& exchange, Rank peer, Purpose purpose)
    : exchange_(exchange), dialled_(true), peer_(peer), purpose_(purpose), began_(exchange.now) {
  dial();
}

Connection::Connection(Exchange& exchange, std::unique_ptr<Stream> accepted)
    : exchange_(exchange), dialled_(false), stream_(std::move(accepted)), began_(exchange.now) {}

void Connection::dial() {
  const Identity& identity = exchange_.identity;
  stream_ = exchange_.surroundings.network.dial(peer_);
  phase_ = Phase::greeting;
  lines_sent_ = 0;
  lines_heard_ = 0;
  hello_ = {.from = identity.rank, .to = peer_, .credential = identity.membership.credential, .nonce = random_key()};
  hello_->mac = greeting_mac(identity.membership.key, "hello", *hello_);
  write_plain(*hello_);
}

void Connection::write_plain(Note note) {
  stream_->write(write_note(std::move(note)) + "\n");
  last_sent_ = exchange_.now;
}

void Connection::write_sealed(Note note) {
  const std::string text = write_note(std::move(note));
  stream_->write(say("{} {}\n", seal_of(session_key_, dialled_, lines_sent_++, text), text));
  last_sent_ = exchange_.now;
}

void Connection::write_terms() {
  Terms terms = exchange_.identity.terms;
  terms.purpose = purpose_;
  terms.countdown = countdown();
  write_sealed(terms);
}

std::optional<Note> Connection::unseal(std::string_view line) {
  const auto [seal, text] = cut(line, ' ');
  if (!is_same_mac(seal, seal_of(session_key_, !dialled_, lines_heard_++, text))) return std::nullopt;
  return read_note(text);
}

void Connection::send(Note note) {
  if (is_open()) write_sealed(std::move(note));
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
  if (stream_ && !dialled_ && hello_ && phase_ == Phase::greeting) answer_hello();
  if (phase_ != Phase::ended) mind_the_time();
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
  if (is_open() || line.size() <= most::hello_bytes) note = phase_ == Phase::greeting ? read_note(line) : unseal(line);
  if (!note || (phase_ == Phase::agreeing && !std::holds_alternative<Terms>(*note))) {
    drop_stream("it sent something that is no message of this run");
  } else if (phase_ == Phase::greeting) {
    hear_greeting(*note);
  } else if (phase_ == Phase::agreeing) {
    hear_terms(std::get<Terms>(*note));
  } else if (const auto* theirs = std::get_if<Countdown>(&*note)) {
    keep_pace_with(*theirs);
  } else {
    inbox_.push_back(std::move(*note));
  }
}

void Connection::hear_greeting(const Note& note) {
  const Membership& membership = exchange_.identity.membership;
  const auto* welcome = dialled_ ? std::get_if<Welcome>(&note) : nullptr;
  const auto* denial = dialled_ ? std::get_if<Denial>(&note) : nullptr;
  if (!hello_ && std::holds_alternative<Hello>(note)) {
    hello_ = std::get<Hello>(note);
  } else if (welcome && is_same_mac(welcome->mac, greeting_mac(membership.key, "welcome", *hello_, welcome->nonce))) {
    session_key_ = greeting_mac(membership.key, "session", *hello_, welcome->nonce);
    phase_ = Phase::agreeing;
    write_terms();
  } else if (denial && denial->knows_key) {
    drop_stream("it takes another place in the host list", Absence::Reason::other_list);
  } else if (denial) {
    drop_stream(say("it holds another key, and does not accept the {} of {}", membership.proof,
                    exchange_.identity.names[exchange_.identity.rank]),
                Absence::Reason::other_key);
  } else {
    drop_stream("it sent something that is no message of this run");
  }
}

void Connection::answer_hello() {
  const Identity& identity = exchange_.identity;
  const bool both_use_munge = !identity.membership.credential.empty() && !hello_->credential.empty();
  const std::optional<std::string> key =
      both_use_munge ? exchange_.surroundings.credentials.key_in(hello_->credential) : identity.membership.key;
  if (!key) return;
  const bool knows_key = !key->empty() && is_same_mac(hello_->mac, greeting_mac(*key, "hello", *hello_));
  if (!knows_key || hello_->to != identity.rank || hello_->from == identity.rank) {
    write_plain(Denial{knows_key});
    return drop_stream("");
  }
  const std::string nonce = random_key();
  write_plain(Welcome{nonce, greeting_mac(*key, "welcome", *hello_, nonce)});
  session_key_ = greeting_mac(*key, "session", *hello_, nonce);
  peer_ = hello_->from;
  phase_ = Phase::agreeing;
}

// Only the caller takes note of other terms: a host of another run may call from a place that one of ours has too.
void Connection::hear_terms(const Terms& terms) {
  if (!dialled_) {
    purpose_ = terms.purpose;
    write_terms();
  }
  const std::optional<Absence> unlike = disagreement(exchange_.identity.terms, terms);
  if (unlike && dialled_) return end(unlike->reason, unlike->detail);
  if (unlike || peer_ >= exchange_.host_count()) return drop_stream("");
  phase_ = Phase::open;
  was_open_ = true;
  keep_pace_with(terms.countdown);
}

Countdown Connection::countdown() const {
  const auto until = [&](Seconds deadline) {
    return static_cast<std::int32_t>(std::ceil((deadline - exchange_.now).count() * 1000));
  };
  return {until(exchange_.deadlines.join_by), until(exchange_.deadlines.report_by)};
}

// The hosts of a run stop waiting together, or the last to start would be too late for the first.
void Connection::keep_pace_with(const Countdown& countdown) {
  Deadlines& deadlines = exchange_.deadlines;
  const auto in = [&](std::int32_t milliseconds) { return exchange_.now + Seconds(milliseconds / 1000.0); };
  deadlines.join_by = std::min(deadlines.join_by, in(countdown.join_milliseconds));
  deadlines.report_by = std::min(deadlines.report_by, in(countdown.report_milliseconds));
}

// A host that was dialled in vain may be late, or its port may still belong to an earlier run, so it is dialled again.
void Connection::drop_stream(const std::string& why, Absence::Reason reason) {
  if (is_open()) {
    end(Absence::Reason::lost, why);
  } else if (dialled_) {
    if (!stream_->was_connected()) reason = Absence::Reason::unreached;
    if (reason >= last_attempt_.reason) last_attempt_ = {.reason = reason, .detail = why};
  } else {
    phase_ = Phase::ended;
  }
  stream_.reset();
  unread_.clear();
}

void Connection::end(Absence::Reason reason, const std::string& detail) {
  phase_ = Phase::ended;
  absence_ = {.rank = peer_, .reason = reason, .detail = detail, .seen_by = exchange_.identity.rank};
  stream_.reset();
}

// An attempt that has long been without an answer is reported in place of those that failed before it.
void Connection::give_up() {
  const bool unanswered = stream_ && exchange_.now - last_sent_ > exchange_.deadlines.last_try / 2;
  if (unanswered && stream_->was_connected()) return end(Absence::Reason::silent, "");
  if (unanswered) return end(Absence::Reason::unreached, "its TCP port does not answer");
  end(last_attempt_.reason, last_attempt_.detail);
}

void Connection::mind_the_time() {
  const Seconds now = exchange_.now;
  const Deadlines& deadlines = exchange_.deadlines;
  if (is_open()) {
    if (now - last_sent_ > std::min(deadlines.silence / 5, Seconds(1))) send(countdown());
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
