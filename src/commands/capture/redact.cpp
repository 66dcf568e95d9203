#include <arpa/inet.h>

#include "base/fields.hpp"
#include "base/numbers.hpp"
#include "checks/host/excerpts.hpp"
#include "commands/capture/stand_ins.hpp"
#include "commands/like/good_node.hpp"
#include "core/report.hpp"
#include "sources/capture/capture.hpp"

namespace gdr {
namespace {

Strings names_of_users(const Node& node, const std::string& home, Strings names) {
  const Account account = node.account.value_or({});
  append(names, {account.name, std::string(base_name(account.home)), std::string(base_name(home))});
  std::erase(names, "root");
  return names;
}

// In an Xid's "name=PROGRAM, ", the kernel log's reader hides the name up to its first comma. The name may go on.
std::string without_rest_of_program_names(std::string text) {
  constexpr std::string_view hidden = "name=...";
  constexpr std::size_t longest_program_name = 15;
  for (auto at = text.find(hidden); at != text.npos; at = text.find(hidden, at + 1)) {
    const std::size_t start = at + hidden.size();
    const std::string_view rest = cut(std::string_view(text).substr(start), '\n').first;
    const std::size_t end = rest.rfind(", ", longest_program_name);
    text.erase(start, end == rest.npos ? std::min(rest.size(), longest_program_name) : end);
  }
  return text;
}

class Redactor {
 public:
  Redactor(const Node& node, const Strings& users, bool replaces_short_name)
      : node_(node), names_(node.platform.host, users, replaces_short_name) {}

  std::string key(Kind kind, const std::string& text) {
    const bool names_users_file = rules_of(kind).redaction == Redaction::users_file;
    return addresses_.in_names(names_users_file ? setting_value(text) : text);
  }

  std::string answer(Kind kind, const std::string& key, const std::string& text) {
    return addresses_.in_names(by_rule(rules_of(kind).redaction, key, text));
  }

  std::string option(const std::string& name, const std::string& text) {
    if (name == like_report_option) return anonymous_good_report(text);
    if (name == "like") return "good.json";
    if (name == "user") return parse_integer(text) ? text : user_stand_in;
    return addresses_.in_names(name == "gpu" ? with_whole_uuids(text) : setting_value(text));
  }

 private:
  std::string by_rule(Redaction rule, const std::string& key, const std::string& text) {
    switch (rule) {
      case Redaction::system_file: return system_file(key, text);
      case Redaction::account: return account(text);
      case Redaction::environment: return environment(text);
      case Redaction::users_file: return users_file(text);
      case Redaction::free_text: return names_.in_text(addresses_.in_text(without_rest_of_program_names(text)));
      case Redaction::none: break;
    }
    return text;
  }

  std::string system_file(const std::string& path, const std::string& text) {
    if (path.ends_with("/hostname")) return host_stand_in;
    if (path.starts_with("/sys/class/net/") && path.ends_with("/address")) return addresses_.for_mac(trim(text));
    return contains(path, "/gids/") ? gid(std::string(trim(cut(text, '\0').first))) : text;
  }

  // An unused entry stays unused.
  std::string gid(const std::string& text) {
    std::string bytes(sizeof(in6_addr), '\0');
    if (inet_pton(AF_INET6, text.c_str(), bytes.data()) != 1) return "malformed";
    return is_unused_gid(text) ? "::" : addresses_.in_text(text);
  }

  static std::string account(const std::string& text) {
    auto account = decode<Account>(text);
    account.name = user_stand_in;
    account.home = say("/home/{}", user_stand_in);
    return encode(account);
  }

  std::string setting_value(std::string_view value) { return names_.in_value(addresses_.in_text(value)); }

  std::string environment(const std::string& text) {
    const Fields original(text);
    Fields redacted;
    for (const auto& [name, value] : original.all()) {
      redacted.set(name, name == "CUDA_VISIBLE_DEVICES" ? with_whole_uuids(value) : setting_value(value));
    }
    return redacted.encode();
  }

  // A comment's mark stays, since NCCL takes it for part of the value. So does the carriage return of a CRLF file.
  std::string users_file_line(std::string_view line) {
    const std::size_t comment = std::min(line.find_first_of("#;"), line.size());
    const std::size_t value = line.substr(0, comment).find('=') + 1;
    std::string result = std::string(line.substr(0, value)) + setting_value(line.substr(value, comment - value));
    if (comment < line.size()) result += say("{} comment{}", line[comment], line.ends_with('\r') ? "\r" : "");
    return result;
  }

  std::string users_file(const std::string& text) {
    return join(collect(split(text, "\n"), [&](const std::string& line) { return users_file_line(line); }), "\n");
  }

  // A UUID that is cut short would not be recognised as one.
  std::string whole_uuid(const std::string& entry) const {
    const bool is_uuid = lower(entry).starts_with("gpu-") || lower(entry).starts_with("mig-");
    bool is_whole = false;
    for (std::size_t at = 0; at < entry.size(); ++at) is_whole = is_whole || starts_with_uuid(entry.substr(at, 36));
    if (!is_uuid || is_whole) return entry;
    const auto named = [&](const Gpu& gpu) { return entry.size() > 4 && lower(gpu.uuid).starts_with(lower(entry)); };
    const auto gpus = filter(node_.gpus, named);
    return gpus.size() == 1 ? gpus[0].uuid : entry.substr(0, 4) + "unknown";
  }

  std::string with_whole_uuids(const std::string& list) const {
    return join(collect(split(list, ", "), [&](const std::string& entry) { return whole_uuid(entry); }), ",");
  }

  const Node& node_;
  NameStandIns names_;
  AddressStandIns addresses_;
};

Capture with_stand_ins(Capture capture, Redactor redactor) {
  std::map<Recording::Question, Answer> answers;
  for (const auto& [question, answer] : capture.recording.answers) {
    const auto& [kind, key] = question;
    const std::string new_key = redactor.key(kind, key);
    answers[{kind, new_key}] = answer.known() ? Answer(redactor.answer(kind, key, *answer)) : answer;
  }
  capture.recording.answers = std::move(answers);
  for (auto& [name, value] : capture.policy) value = redactor.option(name, value);
  capture.redacted = true;
  return capture;
}

// All of the judgement that does not quote a name.
std::string gist_of_judgement(const Capture& capture) {
  const Report report = diagnose(capture.recording, parse_policy(capture.policy));
  std::string gist(name_of(report.verdict));
  for (const Finding& finding : report.findings)
    gist += say(" {} {} {}", name_of(finding.code), name_of(finding.status), join(finding.subjects.texts(), " "));
  for (const CheckReport& check : report.checks) gist += name_of(check.status);
  for (const Consumer& consumer : report.facts->consumers) gist += name_of(consumer.uses_gdr);
  return gist;
}

}  // namespace

Capture redact(Capture capture, const std::string& home, const Strings& user_names) {
  if (capture.redacted) return capture;
  const Node node = read_node(capture.recording);
  const Strings users = names_of_users(node, home, user_names);
  Capture thorough = with_stand_ins(capture, Redactor(node, users, /*replaces_short_name=*/true));
  // A host may be named after a word that drivers print, such as "bus". Their messages must then keep the word.
  Capture words_kept = with_stand_ins(std::move(capture), Redactor(node, users, /*replaces_short_name=*/false));
  const auto same_answer = [](const auto& one, const auto& other) {
    return one.second.optional() == other.second.optional();
  };
  if (std::ranges::equal(thorough.recording.answers, words_kept.recording.answers, same_answer)) return thorough;
  if (gist_of_judgement(thorough) == gist_of_judgement(words_kept)) return thorough;
  return words_kept;
}

}  // namespace gdr
