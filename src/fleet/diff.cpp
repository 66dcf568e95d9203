#include "gdr/formats/diff.hpp"

#include <set>

#include "fleet/inventory.hpp"
#include "gdr/formats/capture.hpp"

namespace gdr {
namespace {

using Change = Diff::Change;
using ChangeKind = Change::Kind;

// A capture is judged by this release, under the policy that it was made with.
std::string report_text_of(const DiffInput& input) {
  if (!contains(input.text, "\"gdr-doctor.capture/")) return input.text;
  const Capture capture = load_capture(input.text);
  return report_json(diagnose(capture.recording, parse_policy(capture.policy)), {});
}

SavedJson only_report_in(const DiffInput& input) {
  const std::string text = report_text_of(input);
  std::optional<SavedJson> only;
  bool several = false;
  const auto pieces = [&](const auto& take) { take(text); };
  const auto problems = read_reports(input.source, pieces, Detail::full, [&](const SavedReport& report) {
    if (only && *only != report.json) several = true;
    only = report.json;
  });
  if (several) throw std::invalid_argument("holds more than one report; gdr-doctor fleet compares many");
  if (!only) throw std::invalid_argument(problems.at(0).reason);
  return std::move(*only);
}

// What is compared of one report.
struct Snapshot {
  SavedJson json;
  Inventory inventory;
  std::vector<double> bandwidths;

  explicit Snapshot(const DiffInput& input) {
    try {
      json = only_report_in(input);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(say("{}: {}", input.source, error.what()));
    }
    inventory = inventory_of(json, Detail::full);
    bandwidths = bandwidths_of(json, inventory.nics);
  }

  Diff::Side side() const { return {text_of(json, "host"), text_of(json, "time"), text_of(json, "tool_version")}; }

  const SavedJson& device_json(const Device& device) const {
    const Device* first = device.is_gpu ? inventory.gpus.data() : inventory.nics.data();
    return *std::next(member(json, device.is_gpu ? "gpus" : "nics").begin(), &device - first);
  }
};

Devices pointers_to(const std::vector<Device>& devices) {
  return collect(devices, [](const Device& device) { return &device; });
}

// A device's PCIe error counters, and those of its ports: "link_downed", or "port 2 link_downed".
std::map<std::string, std::int64_t> counters_of(const SavedJson& device) {
  std::map<std::string, std::int64_t> counters;
  const auto add = [&](const std::string& prefix, const SavedJson& values) {
    for (const auto& counter : values.items()) {
      if (counter.value().is_number_integer()) counters[prefix + counter.key()] = counter.value().get<std::int64_t>();
    }
  };
  add("", member(device, "pcie_errors"));
  for (const SavedJson& port : member(device, "ports")) {
    const std::string number = text_of(port, "number");
    add(number == "1" ? "" : say("port {} ", number), member(port, "counters"));
  }
  return counters;
}

// For each NIC and route that was tried, the status of its pairs: "works", or "fails, works" where they differ.
std::map<std::string, std::vector<Fact>> route_facts_by_nic(const SavedJson& report) {
  std::map<std::pair<std::string, std::string>, std::set<std::string>> statuses;
  for (const SavedJson& pair : member(report, "pairs")) {
    for (const auto& route : member(pair, "routes").items()) {
      const std::string status = text_of(route.value(), "status");
      if (status != "untested") statuses[{text_of(pair, "nic"), route.key()}].insert(status);
    }
  }
  std::map<std::string, std::vector<Fact>> facts;
  for (const auto& [key, seen] : statuses) {
    const auto& [nic, route] = key;
    facts[nic].push_back({route + " route", join({seen.begin(), seen.end()}, ", ")});
  }
  return facts;
}

class Comparison {
 public:
  Comparison(const Snapshot& before, const Snapshot& after)
      : before_(before),
        after_(after),
        old_routes_(route_facts_by_nic(before.json)),
        new_routes_(route_facts_by_nic(after.json)) {}

  std::vector<Change> changes() {
    add(ChangeKind::outcome, "verdict", nullptr, text_of(before_.json, "verdict"), text_of(after_.json, "verdict"));
    add(ChangeKind::outcome, "root cause", nullptr, text_of(before_.json, "root_cause"),
        text_of(after_.json, "root_cause"));
    compare_facts(before_.inventory.facts, after_.inventory.facts, nullptr);
    compare_slots(before_.inventory.gpus, after_.inventory.gpus);
    compare_slots(before_.inventory.nics, after_.inventory.nics);
    compare_findings();
    std::ranges::stable_sort(changes_, {}, &Change::kind);
    return std::move(changes_);
  }

 private:
  using StatusBySubject = std::map<std::string, Status>;

  void add(ChangeKind kind, const std::string& fact, const Device* device, std::string from, std::string to) {
    if (from == to) return;
    Change change{.kind = kind, .fact = fact, .from = std::move(from), .to = std::move(to)};
    if (device) {
      change.subject = device->subject();
      change.label = device->label();
    }
    changes_.push_back(std::move(change));
  }

  // A fact that only one side knows is no change: an earlier release or a passive run did not look at it.
  void compare_facts(const std::vector<Fact>& old_facts, const std::vector<Fact>& new_facts, const Device* device) {
    std::map<std::string_view, std::string_view> old_values;
    for (const Fact& fact : old_facts) old_values.emplace(fact.name, fact.value);
    for (const Fact& fact : new_facts) {
      const auto old = old_values.find(fact.name);
      if (old != old_values.end()) add(ChangeKind::fact, fact.name, device, std::string(old->second), fact.value);
    }
  }

  void compare_slots(const std::vector<Device>& old_devices, const std::vector<Device>& new_devices) {
    const auto matches = match_slots(pointers_to(old_devices), pointers_to(new_devices));
    std::vector<bool> was_there(new_devices.size());
    for (std::size_t slot = 0; slot < old_devices.size(); ++slot) {
      const Device& old = old_devices[slot];
      const std::optional<std::size_t> match = matches[slot];
      if (!match) {
        add(ChangeKind::fact, presence_fact(old), &old, "present", "absent");
        continue;
      }
      const Device& now = new_devices[*match];
      was_there[*match] = true;
      successors_[old.subject()] = now.subject();
      if (!old.pci.empty()) successors_[old.pci] = now.pci;
      labels_[now.subject()] = now.label();
      compare_facts(old.facts, now.facts, &now);
      compare_counters(old, now);
      if (!now.is_gpu) compare_transfers(slot, *match);
    }
    for (std::size_t i = 0; i < new_devices.size(); ++i) {
      if (!was_there[i]) add(ChangeKind::fact, presence_fact(new_devices[i]), &new_devices[i], "absent", "present");
    }
  }

  // A counter that fell was reset, which says nothing about the link.
  void compare_counters(const Device& old_device, const Device& device) {
    const auto old_counters = counters_of(before_.device_json(old_device));
    for (const auto& [name, count] : counters_of(after_.device_json(device))) {
      const auto old = old_counters.find(name);
      if (old != old_counters.end() && count > old->second)
        add(ChangeKind::counter, name, &device, std::to_string(old->second), std::to_string(count));
    }
  }

  void compare_transfers(std::size_t old_index, std::size_t new_index) {
    const Device& nic = after_.inventory.nics[new_index];
    compare_facts(old_routes_[before_.inventory.nics[old_index].name], new_routes_[nic.name], &nic);
    if (before_.bandwidths.empty() || after_.bandwidths.empty()) return;
    const double old_rate = before_.bandwidths[old_index];
    const double new_rate = after_.bandwidths[new_index];
    const auto [lower_rate, higher_rate] = std::minmax(old_rate, new_rate);
    if (lower_rate > 0 && is_much_slower(lower_rate, higher_rate))
      add(ChangeKind::fact, "bandwidth", &nic, gigabits_text(old_rate), gigabits_text(new_rate));
  }

  // By code. A note stands for the node as a whole, so that it does not differ for each device that came or went.
  static std::map<std::string, StatusBySubject> findings_of(const SavedJson& report,
                                                            const std::map<std::string, std::string>& renamed) {
    std::map<std::string, StatusBySubject> findings;
    for (const SavedJson& finding : member(report, "findings")) {
      const Status status = from_name<Status>(text_of(finding, "status")).value_or(Status::unknown);
      Strings subjects = texts_of(member(finding, "subjects"));
      if (subjects.empty() || status == Status::info) subjects = {""};
      StatusBySubject& statuses = findings[text_of(finding, "code")];
      for (const std::string& subject : subjects) {
        const auto new_name = renamed.find(subject);
        Status& worst = statuses[new_name == renamed.end() ? subject : new_name->second];
        worst = std::max(worst, status);
      }
    }
    return findings;
  }

  void compare_findings() {
    auto old_findings = findings_of(before_.json, successors_);
    auto new_findings = findings_of(after_.json, {});
    std::set<std::pair<std::string, std::string>> all;
    for (const auto* findings : {&old_findings, &new_findings}) {
      for (const auto& [code, statuses] : *findings) {
        for (const auto& [subject, status] : statuses) all.emplace(code, subject);
      }
    }
    for (const auto& [code, subject] : all) {
      Change change{.kind = ChangeKind::finding,
                    .fact = code,
                    .subject = subject,
                    .label = labels_.contains(subject) ? labels_[subject] : subject,
                    .from = status_name(old_findings[code], subject),
                    .to = status_name(new_findings[code], subject)};
      if (change.from != change.to) changes_.push_back(std::move(change));
    }
  }

  static std::string status_name(const StatusBySubject& statuses, const std::string& subject) {
    const auto found = statuses.find(subject);
    return found == statuses.end() ? "" : std::string(name_of(found->second));
  }

  const Snapshot& before_;
  const Snapshot& after_;
  std::map<std::string, std::vector<Fact>> old_routes_;
  std::map<std::string, std::vector<Fact>> new_routes_;
  std::map<std::string, std::string> successors_;  // an old name or address -> the new one in that slot
  std::map<std::string, std::string> labels_;      // by new subject
  std::vector<Change> changes_;
};

}  // namespace

Diff compare_reports(const DiffInput& before, const DiffInput& after) {
  const Snapshot old_side(before);
  const Snapshot new_side(after);
  return {old_side.side(), new_side.side(), Comparison(old_side, new_side).changes()};
}

}  // namespace gdr
