#include "commands/fleet/saved_report.hpp"

#include <unordered_set>

#include "base/numbers.hpp"
#include "base/phrases.hpp"
#include "base/timestamps.hpp"
#include "base/wrapped/report_finder.hpp"
#include "commands/check/ticket_report.hpp"
#include "commands/like/good_node.hpp"
#include "os/system.hpp"
#include "sources/capture/capture.hpp"

namespace gdr {
namespace {

constexpr int most_problems_without_host = 20;
constexpr std::size_t most_hosts_in_a_line = 10'000;
constexpr std::size_t longest_quote = 120;

// Throws std::invalid_argument, which says what the object is instead.
SavedReport as_report(const SavedJson& json) {
  const std::string schema = text_of(json, "schema");
  if (!schema.starts_with("gdr-doctor.report/")) throw std::invalid_argument("is not a node's report");
  if (schema != "gdr-doctor.report/1") throw std::invalid_argument("has a later format; update gdr-doctor");
  const auto time = parse_time(text_of(json, "time"));
  if (!time) throw std::invalid_argument("has no valid time");
  const auto verdict = from_name<Verdict>(text_of(json, "verdict"));
  if (!verdict) throw std::invalid_argument("has no verdict");
  return {json, text_of(json, "host"), *time, *verdict};
}

// A capture is judged by this release, under the policy that it was made with.
SavedJson report_on_capture(std::string_view text) {
  const Capture capture = load_capture(text);
  SavedJson json = as_saved(diagnose_like_good_node(capture.recording, parse_policy(capture.policy)));
  // All redacted captures have one name, so the launcher's or the file's serves better.
  if (capture.redacted) json["host"] = nullptr;
  return json;
}

// The host comes early in a report, so most broken ones still have it.
std::string host_in_broken_text(std::string_view text) {
  const std::string_view value = trim(text_after(text, "\"host\":"));
  if (!value.starts_with('"') || !contains(value.substr(1), "\"")) return "";
  return std::string(cut(value.substr(1), '"').first);
}

bool is_ansible_result(const SavedJson& json) {
  return json.contains("changed") || json.contains("unreachable") || json.contains("ansible_facts");
}

// What Ansible, or the example fact script, says in place of a report.
std::string complaint_in(const SavedJson& result) {
  const SavedJson& fact = member(member(member(result, "ansible_facts"), "ansible_local"), "gdr_doctor");
  for (const std::string& text : {text_of(result, "stderr"), text_of(result, "msg"), text_of(fact, "summary")}) {
    if (!text.empty()) return text;
  }
  return "";
}

class SourceReader final : public ReportFinder::Listener {
 public:
  SourceReader(const std::string& source, Detail detail, const std::function<void(const SavedReport&)>& take)
      : source_(source), detail_(detail), take_(take) {}

  void found(const std::string& object, const Origin& found_at) override {
    Origin origin = in_string_.value_or(found_at);
    const SavedJson json = parse_saved_json(object);
    if (json.is_discarded()) {
      broken(object, "is not valid JSON", origin);
      return;
    }
    // `ansible --tree` names each file after its host.
    if (origin.hosts.empty() && is_ansible_result(json)) origin.hosts = base_name(source_);
    const std::size_t before = outcomes_;
    search(json, origin);
    if (!origin.hosts.empty()) {
      named(origin.hosts, complaint_in(json));
    } else if (outcomes_ == before) {
      broken("", "is not a gdr-doctor report", origin);
    }
  }

  void broken(const std::string& start_of_object, const std::string& why, const Origin& found_at) override {
    refuse(host_in_broken_text(start_of_object), why, in_string_.value_or(found_at));
  }

  void named(std::string_view hosts, std::string_view text) override {
    if (in_string_ || hosts.empty() || !has_room_to_mention(hosts)) return;
    Mention& mention = mentions_[std::string(hosts)];
    mention.certain = true;
    mention.quote(text);
  }

  void labelled(std::string_view label, std::string_view text) override {
    const std::string_view host = host_in_label(label);
    if (in_string_ || host.empty() || !has_room_to_mention(host)) return;
    mentions_[std::string(host)].quote(text);
  }

  std::vector<ReadProblem> finish() {
    for (const auto& [hosts, mention] : mentions_) {
      // Where no report has a label, a label without a digit is more likely a word of a banner than a host.
      const bool is_host = mention.certain || any_report_labelled_ || !numbers_in(hosts).empty();
      if (is_host && !accounted_for(hosts)) list_silent(hosts, mention.text);
    }
    if (mentioned_.overflowed || listed_.overflowed) {
      const std::string reason =
          say("names more hosts than the limit of {}, or {} of names", limits::hosts, size_text(limits::host_list));
      problems_.push_back({.source = source_, .reason = reason});
    }
    if (outcomes_ == 0 && problems_.empty())
      problems_.push_back({.source = source_, .reason = "has no report; gdr-doctor --json writes one"});
    return std::move(problems_);
  }

 private:
  struct Mention {
    std::string text;  // the first thing said that is not ssh's warning about a new key
    bool certain = false;

    void quote(std::string_view said) {
      if (text.empty() || text.starts_with("Warning:")) text = trim(said).substr(0, longest_quote);
    }
  };

  // Holds the names that are kept to the limits of a host list.
  struct NameBudget {
    std::size_t names = 0;
    std::int64_t bytes = 0;
    bool overflowed = false;

    bool admits(std::string_view name) {
      bytes += std::ssize(name);
      overflowed = ++names > limits::hosts || bytes > limits::host_list;
      return !overflowed;
    }
  };

  bool has_room_to_mention(std::string_view hosts) {
    return mentions_.contains(std::string(hosts)) || mentioned_.admits(hosts);
  }

  // Ansible wraps a report in its result: as an object, or as the text that the command printed.
  void search(const SavedJson& value, const Origin& origin) {
    const std::string schema = text_of(value, "schema");
    if (schema == fleet_schema) {
      ++outcomes_;
    } else if (schema.starts_with("gdr-doctor.")) {
      accept(value, origin);
    } else if (value.is_string()) {
      search_text(value.get_ref<const std::string&>(), origin);
    } else if (value.is_array()) {
      for (const SavedJson& item : value) search(item, origin);
    } else if (value.is_object()) {
      for (auto at = value.begin(); at != value.end(); ++at) {
        if (at.key() == "hosts" && at->is_object()) {
          search_each_host(*at, origin.line);
        } else if (at.key() != "stdout_lines" || !value.contains("stdout")) {
          search(*at, origin);
        }
      }
    }
  }

  // Ansible's JSON callback has the results of a task by host.
  void search_each_host(const SavedJson& results, std::int64_t line) {
    for (auto at = results.begin(); at != results.end(); ++at) {
      ++outcomes_;
      named(at.key(), complaint_in(*at));
      search(*at, {at.key(), line});
    }
  }

  void search_text(const std::string& text, const Origin& origin) {
    if (in_string_ || !contains(text, "\"gdr-doctor.")) return;
    in_string_ = origin;
    ReportFinder finder(*this, detail_);
    finder.feed(text);
    finder.finish();
    in_string_.reset();
  }

  void hand_over(const SavedJson& json, const Origin& origin) {
    SavedReport report = as_report(json);
    if (report.host.empty()) report.host = origin.hosts;
    if (report.host.empty()) report.host = cut(base_name(source_), '.').first;
    // A job's report may be about other hosts than the one that printed it.
    if (!json.contains("job")) report.label = origin.hosts;
    report.line = origin.line;
    take_(report);
    account_for(report.host, origin);
    any_report_labelled_ = any_report_labelled_ || !origin.hosts.empty();
  }

  void accept(const SavedJson& json, const Origin& origin) {
    try {
      const std::string schema = text_of(json, "schema");
      if (schema.starts_with("gdr-doctor.job/")) {
        for (const SavedJson& report : reports_of_hosts(json)) hand_over(report, origin);
      } else if (schema.starts_with("gdr-doctor.capture/")) {
        hand_over(report_on_capture(json.dump()), origin);
      } else {
        hand_over(json, origin);
      }
    } catch (const std::invalid_argument& error) {
      refuse(text_of(json, "host"), error.what(), origin);
    }
  }

  void refuse(const std::string& named_host, const std::string& why, const Origin& origin) {
    const std::string& host = named_host.empty() ? origin.hosts : named_host;
    account_for(host, origin);
    const bool has_name = is_host_name(host) && !parse_integer(host);
    const bool has_room = has_name ? listed_.admits(host) : ++nameless_ <= most_problems_without_host;
    if (has_room)
      problems_.push_back({source_, has_name ? host : "", say("the report at line {} {}", origin.line, why)});
  }

  void account_for(const std::string& host, const Origin& origin) {
    ++outcomes_;
    accounted_.insert(lower(cut(host, '.').first));
    accounted_.insert(lower(origin.hosts));
  }

  // Its report, or the reason why that could not be read, has been passed on.
  bool accounted_for(const std::string& host) const {
    const std::string name = lower(host);
    const std::string short_name(cut(name, '.').first);
    return accounted_.contains(name) || (!parse_integer(short_name) && accounted_.contains(short_name));
  }

  void list_silent(const std::string& hosts, const std::string& text) {
    const std::string reason = text.empty() ? "gave no report" : "gave no report: " + text;
    if (parse_integer(hosts)) {
      problems_.push_back({.source = source_, .reason = say("task {} {}", hosts, reason)});
      return;
    }
    if (listed_.overflowed) return;
    try {
      for (const std::string& host : parse_host_list(hosts, most_hosts_in_a_line)) {
        if (!accounted_for(host) && listed_.admits(host)) problems_.push_back({source_, host, reason});
      }
    } catch (const std::invalid_argument&) {
      problems_.push_back({.source = source_, .reason = say("{} {}", hosts.substr(0, longest_quote), reason)});
    }
  }

  const std::string& source_;
  Detail detail_;
  const std::function<void(const SavedReport&)>& take_;
  std::map<std::string, Mention> mentions_;
  NameBudget mentioned_;
  NameBudget listed_;
  std::unordered_set<std::string> accounted_;
  std::vector<ReadProblem> problems_;
  std::optional<Origin> in_string_;  // where the JSON string that is being searched came from
  std::size_t outcomes_ = 0;         // how many reports were taken or refused
  int nameless_ = 0;
  bool any_report_labelled_ = false;
};

}  // namespace

const SavedJson& member(const SavedJson& object, std::string_view name) {
  static const SavedJson null;
  const auto found = object.find(name);
  return found == object.end() ? null : *found;
}

std::string text_of(const SavedJson& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_integer()) return std::to_string(value.get<std::int64_t>());
  if (value.is_number()) return say("{:g}", value.get<double>());
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  return value.is_structured() ? join(texts_of(value), ", ") : "";
}

std::string text_of(const SavedJson& object, std::string_view name) { return text_of(member(object, name)); }

Strings texts_of(const SavedJson& list) {
  return collect(list, [](const SavedJson& item) { return text_of(item); });
}

SavedJson as_saved(const Report& report) { return parse_saved_json(report_json(report, {})); }

std::vector<ReadProblem> read_reports(const std::string& source, const ReadPieces& pieces, Detail detail,
                                      const std::function<void(const SavedReport&)>& take) {
  SourceReader reader(source, detail, take);
  ReportFinder finder(reader, detail);
  pieces([&](std::string_view piece) { finder.feed(piece); });
  finder.finish();
  return reader.finish();
}

SavedJson only_report_in(const std::string& source, const std::string& text) {
  // A capture may be larger than a report.
  if (mentions_capture(text)) return report_on_capture(text);
  std::optional<SavedJson> only;
  bool several = false;
  const auto pieces = [&](const auto& take) { take(text); };
  const auto problems = read_reports(source, pieces, Detail::full, [&](const SavedReport& report) {
    if (only && *only != report.json) several = true;
    only = report.json;
  });
  if (!only) throw std::invalid_argument(problems.empty() ? "is not a node's report" : problems[0].reason);
  if (only->contains("job")) throw std::invalid_argument("is about a job, and not a node's report");
  if (several) throw std::invalid_argument("holds more than one report; gdr-doctor fleet compares many");
  return std::move(*only);
}

std::string read_report_text(const std::string& path) {
  const auto of_ticket = report_on_ticket_file(path);
  return of_ticket ? *of_ticket : read_input(path, limits::capture);
}

PolicyOptions options_in(const SavedJson& report, std::initializer_list<std::string_view> names) {
  PolicyOptions options;
  for (const std::string_view name : names) {
    const std::string value = text_of(member(report, "policy"), replace_all(std::string(name), "-", "_"));
    if (!is_one_of(value, {"", "no"})) options.emplace(name, value);
  }
  return options;
}

}  // namespace gdr
