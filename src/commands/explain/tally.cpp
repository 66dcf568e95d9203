#include "commands/explain/tally.hpp"

#include <tuple>

#include "base/quoting.hpp"
#include "commands/explain/hosts.hpp"

namespace gdr {
namespace {

constexpr std::size_t longest_peer_name = 255;

// Whether the byte is a later one of a character in UTF-8.
bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

std::string excerpt_around(std::string_view line, std::size_t keyword_at) {
  constexpr std::size_t before = 160;
  constexpr std::size_t longest = 400;
  std::size_t start = keyword_at - std::min(keyword_at, before);
  std::size_t end = std::min(start + longest, line.size());
  while (start < keyword_at && continues_character(line[start])) ++start;
  while (end > keyword_at && end < line.size() && continues_character(line[end])) --end;
  return std::string(trim(printable(line.substr(start, end - start))));
}

// "NAME=value" or "--option", either of which may hold a secret.
bool is_from_command_line(std::string_view word) {
  const std::string_view name = cut(word, '=').first;
  const bool is_variable = name.size() < word.size() && name.size() > 1 && name == upper(name);
  return is_variable || word.starts_with("--");
}

// From the keyword, up to the first word that may be from a command line.
std::string quote_at(std::string_view line, std::size_t keyword_at) {
  constexpr std::size_t longest = 200;
  Strings kept = words(printable(line.substr(keyword_at, longest)));
  kept.erase(std::ranges::find_if(kept, is_from_command_line), kept.end());
  return join(kept, " ");
}

bool breaks_gdr(const LogMessage& message) {
  const std::optional<Operation> operation = message.rule->operation;
  if (message.meaning.weight != Weight::error || message.meaning.causes.empty()) return false;
  return registers_memory(operation) ||
         (operation == Operation::completion && message.meaning.causes.likeliest() == Code::acs_redirect);
}

// Without where it was seen.
Match match_of(const LogMessage& message) {
  const RuleSet& program = *message.program;
  const Meaning& meaning = message.meaning;
  return {.program = &program,
          .proof = program.needs_proof && program.needs_proof(meaning) ? program.proof : "",
          .weight = meaning.weight,
          .hint = std::string(meaning.hint),
          .candidates = {meaning.causes.begin(), meaning.causes.end()},
          .breaks_gdr = breaks_gdr(message),
          .shows_lack_of_gdr = message.rule->counts_only_without == Sign::gdr_in_use ||
                               message.rule->counts_only_with == Sign::no_verbs_network};
}

// Returns false where the code is none of the match's candidates.
bool make_likeliest(Match& match, Code code) {
  const auto found = std::ranges::find(match.candidates, code);
  if (found == match.candidates.end()) return false;
  std::rotate(match.candidates.begin(), found, found + 1);
  return true;
}

// An error that only follows from something says little itself, and an earlier notice may say from what.
void learn_from_notices(std::vector<Match>& matches) {
  for (Match& match : matches) {
    if (match.weight != Weight::follow_on) continue;
    for (const Match& notice : matches) {
      const bool came_before = notice.weight == Weight::notice && notice.first.order < match.first.order;
      if (came_before && make_likeliest(match, notice.candidates[0])) break;
    }
  }
}

// Whether the error that is not about GDR is the better reason for the failure.
bool outranks(const Match& unrelated, const Match& best, std::string_view suspect) {
  if (!best.is_error()) return true;
  const bool on_the_lost_host = !suspect.empty() && unrelated.first.host == suspect && best.first.host != suspect;
  return on_the_lost_host || unrelated.first.order < best.first.order;
}

}  // namespace

// A log may name any number of hosts. Past this many entries, further hosts are only counted.
bool MessageTally::take_room() {
  constexpr std::size_t most_entries = 60'000;
  return ++entries_ <= most_entries;
}

void MessageTally::note_sign(Sign sign, const LoggedLine& line) {
  if (sign == Sign::own_address) {
    const std::string_view address = own_address_in(line.text).substr(0, longest_peer_name);
    if (!line.host.empty() && !host_by_address_.contains(address) && take_room())
      host_by_address_.emplace(address, line.host);
    return;
  }
  auto& hosts = hosts_by_sign_[sign];
  if (!hosts.contains(line.host) && take_room()) hosts.emplace(line.host);
}

void MessageTally::note_lost_peer(const LoggedLine& line) {
  std::pair<std::string, std::string> loss(peer_in(line.text).substr(0, longest_peer_name), line.host);
  if (!loss.first.empty() && !lost_peers_.contains(loss) && take_room()) lost_peers_.insert(std::move(loss));
}

void MessageTally::note_device(Group& group, const LoggedLine& line) {
  NamedDevice device{.host = std::string(line.host), .pci = pci_device_in(line.text)};
  if (!device.pci.empty() && !group.devices.contains(device) && take_room()) group.devices.insert(std::move(device));
}

void MessageTally::note_in_process(Group& group, const LoggedLine& line) {
  const LogMessage& message = group.message;
  const bool may_say_why = message.meaning.weight == Weight::notice && !message.meaning.causes.empty() &&
                           !message.rule->is_symptom && message.rule->counts_only_beside == Sign::none;
  // Memory that is known to be the host's says nothing of GDR, unless the line names the GPU that it was for.
  const bool has_failed = breaks_gdr(message) && (line.gpu || message.rule->operation != Operation::register_host);
  ProcessLog* process = may_say_why || has_failed ? processes_.find_or_add(line) : nullptr;
  if (!process) return;
  if (has_failed) {
    process->failed_gpus.insert(line.gpu.value_or(ProcessLog::any_gpu));
    return;
  }
  if (!group.as_notice) {
    Match notice = match_of(message);
    notice.first = group.first_by_host.begin()->second;
    group.as_notice = std::make_shared<const Match>(std::move(notice));
  }
  add_once(process->notices, group.as_notice);
}

void MessageTally::add(const LogMessage& message, const LoggedLine& line) {
  const Rule& rule = *message.rule;
  const Meaning& meaning = message.meaning;
  if (rule.shows != Sign::none) note_sign(rule.shows, line);
  if (rule.makes_likeliest) add_once(likeliest_, *rule.makes_likeliest);
  if (ProcessLog* process = rule.tells ? processes_.find_or_add(line) : nullptr)
    note_facts(message, line.text, line.gpu.value_or(0), process->facts);
  if (meaning.causes.empty() && meaning.hint.empty()) return;
  if (meaning.weight == Weight::peer_error || meaning.weight == Weight::follow_on) note_lost_peer(line);

  Group& group = groups_.try_emplace({&rule, meaning.hint}, Group{.message = message}).first->second;
  ++group.count;
  ++messages_;
  if (message.program->printer == Printer::kernel) note_device(group, line);
  if (!group.first_by_host.contains(line.host) && (group.first_by_host.empty() || take_room())) {
    group.first_by_host.emplace(line.host, Sighting{.file = std::string(line.file),
                                                    .line = line.number,
                                                    .order = messages_,
                                                    .host = std::string(line.host),
                                                    .text = excerpt_around(line.text, message.position),
                                                    .quote = quote_at(line.text, message.position)});
  }
  note_in_process(group, line);
}

bool MessageTally::shows(std::string_view host, Sign sign) const {
  const auto hosts = hosts_by_sign_.find(sign);
  return hosts != hosts_by_sign_.end() && hosts->second.contains(host);
}

bool MessageTally::some_host_differs(const Rule& rule) const {
  const auto hosts = hosts_by_sign_.find(rule.counts_only_beside);
  const auto differs = [&](const std::string& host) { return !host.empty() && !shows(host, rule.shows); };
  return hosts != hosts_by_sign_.end() && std::ranges::any_of(hosts->second, differs);
}

// Peers are named by address or by full name, and a host's own lines give its short name.
std::string MessageTally::host_behind(const std::string& peer) const {
  if (const auto known = host_by_address_.find(peer); known != host_by_address_.end()) return known->second;
  const bool is_address = peer.find_first_not_of("0123456789.") == peer.npos;
  return is_address ? peer : std::string(cut(peer, '.').first);
}

// The peer that at least two hosts lost, and more than lost any other.
std::optional<CommonPeer> MessageTally::common_peer() const {
  ByName<std::set<std::string>> losers;
  for (const auto& [peer, host] : lost_peers_) losers[host_behind(peer)].insert(host);
  CommonPeer first;
  std::size_t runner_up = 1;
  for (const auto& [peer, hosts] : losers) {
    runner_up = std::max(runner_up, std::min(hosts.size(), first.lost_by));
    if (hosts.size() > first.lost_by) first = {.name = peer, .lost_by = hosts.size()};
  }
  return first.lost_by > runner_up ? std::optional(first) : std::nullopt;
}

// Empty where other lines show that the message was harmless on every host that printed it.
std::optional<Match> MessageTally::match_for(const Group& group, std::string_view suspect) const {
  const Rule& rule = *group.message.rule;
  const Meaning& meaning = group.message.meaning;
  if (rule.counts_only_beside != Sign::none && !some_host_differs(rule)) return std::nullopt;
  Match match = match_of(group.message);
  match.count = group.count;
  match.devices = {group.devices.begin(), group.devices.end()};
  const auto rank = [&](const Sighting& sighting) {
    const bool suspects_own_error = meaning.weight == Weight::error && !suspect.empty() && sighting.host == suspect;
    return std::pair(!suspects_own_error, sighting.order);
  };
  const Sighting* first = nullptr;
  for (const auto& [host, sighting] : group.first_by_host) {
    if (shows(host, rule.counts_only_without)) continue;
    if (rule.counts_only_with != Sign::none && !shows(host, rule.counts_only_with)) continue;
    if (!host.empty()) match.hosts.push_back(host);
    if (!first || rank(sighting) < rank(*first)) first = &sighting;
  }
  if (!first) return std::nullopt;
  match.first = *first;
  for (const Code code : likeliest_) make_likeliest(match, code);
  return match;
}

Explanation MessageTally::explain() {
  Explanation explanation{
      .common_peer = common_peer(), .processes = processes_.take(), .has_too_many_processes = processes_.overflowed()};
  const std::string suspect = explanation.common_peer ? explanation.common_peer->name : "";

  // By weight; then the common peer's own errors; then the log's order. What only counts beside others comes last.
  std::map<std::tuple<Weight, bool, bool, std::int64_t>, Match> ranked;
  for (const auto& [key, group] : groups_) {
    const std::optional<Match> match = match_for(group, suspect);
    if (!match) continue;
    const bool depends_on_others = group.message.rule->counts_only_with != Sign::none;
    const bool suspects_own_error = match->weight == Weight::error && !suspect.empty() && match->first.host == suspect;
    ranked[{match->weight, depends_on_others, !suspects_own_error, match->first.order}] = *match;
  }

  std::optional<Match> unrelated;
  for (const auto& [rank, match] : ranked) {
    if (!match.candidates.empty()) {
      explanation.matches.push_back(match);
    } else if (!unrelated) {
      unrelated = match;
    }
  }
  learn_from_notices(explanation.matches);
  if (unrelated && (explanation.matches.empty() || outranks(*unrelated, explanation.matches[0], suspect)))
    explanation.unrelated_error = unrelated;
  return explanation;
}

}  // namespace gdr
