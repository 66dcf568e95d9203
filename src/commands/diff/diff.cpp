#include "commands/diff/diff.hpp"

namespace gdr {
namespace {

using Change = Diff::Change;
using ChangeKind = Change::Kind;

// Its list of devices may be empty only because the tree lacks the listing.
bool saw_too_little(const Snapshot& node) { return text_of(node.json, "root_cause") == "not-observed"; }

const SavedJson& device_json(const Snapshot& node, const Device& device) {
  const Device* first = device.is_gpu ? node.inventory.gpus.data() : node.inventory.nics.data();
  return *std::next(member(node.json, device.is_gpu ? "gpus" : "nics").begin(), &device - first);
}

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

std::string setting_text(const SavedJson& settings, const std::string& name) {
  if (!settings.contains(name)) return "unset";
  const std::string value = text_of(settings, name);
  return value.empty() ? "empty" : value;
}

// Gives the fact its merit. The values are listed from the worst to the best.
Fact ranked(Fact fact, std::initializer_list<std::string_view> values) {
  if (has(values, fact.value)) fact.merit = std::ranges::find(values, fact.value) - values.begin();
  return fact;
}

Fact verdict_fact(const SavedJson& report) {
  Fact fact{"verdict", text_of(report, "verdict")};
  if (const auto verdict = from_name<Verdict>(fact.value)) fact.merit = -severity(*verdict);
  return fact;
}

Fact gdr_use_fact(const std::string& library, const std::string& answer) {
  return ranked({.name = library + " uses GDR", .value = answer, .is_incidental = true}, {"no", "partly", "yes"});
}

Fact route_fact(const std::string& route, const std::string& status) {
  return ranked({.name = route + " route", .value = status, .is_route = true}, {"fails", "registers", "works"});
}

class Comparison {
 public:
  Comparison(const Snapshot& before, const Snapshot& after) : before_(before), after_(after) {}

  std::vector<Change> changes() {
    compare_facts(before_.inventory.facts, after_.inventory.facts, nullptr);
    compare_settings();
    compare_consumers();
    compare_slots(before_.inventory.gpus, after_.inventory.gpus);
    compare_slots(before_.inventory.nics, after_.inventory.nics);
    compare_judgements();
    std::ranges::stable_sort(changes_, {}, &Change::kind);
    return std::move(changes_);
  }

 private:
  bool looked_alike() const {
    const Coverage& old = before_.coverage;
    const Coverage& now = after_.coverage;
    return old.depth == now.depth && old.has_devices_of(now) && now.has_devices_of(old);
  }

  void add(ChangeKind kind, const Device* device, const Fact& old, const Fact& now) {
    if (old.value == now.value) return;
    Change change{.kind = kind,
                  .fact = now.name,
                  .from = old.value,
                  .to = now.value,
                  .worse = now.is_less_than(old),
                  .code = now.code,
                  .is_incidental = now.is_incidental,
                  .is_route = now.is_route};
    if (device) {
      change.subject = device->subject();
      change.label = device->label();
      change.pci = device->pci;
      change.is_gpu = device->is_gpu;
      change.used_by_jobs = device->is_gpu || rails_.contains(device);
    }
    changes_.push_back(std::move(change));
  }

  // For values of which neither is better.
  void add(ChangeKind kind, const std::string& fact, const Device* device, std::string from, std::string to) {
    add(kind, device, {fact, std::move(from)}, {fact, std::move(to)});
  }

  // A fact that only one side knows is no change: an earlier release or a passive run did not look at it.
  void compare_facts(const std::vector<Fact>& old_facts, const std::vector<Fact>& new_facts, const Device* device) {
    for (const Fact& fact : new_facts) {
      const auto old = std::ranges::find(old_facts, fact.name, &Fact::name);
      if (old != old_facts.end()) add(ChangeKind::fact, device, *old, fact);
    }
  }

  // The stand-in of a redacted path cannot be compared with anything.
  void compare_settings() {
    for (const auto& place : member(after_.json, "settings").items()) {
      const SavedJson& old = member(member(before_.json, "settings"), place.key());
      const SavedJson& now = place.value();
      if (!old.is_object() || !now.is_object() || contains(place.key(), "redacted-")) continue;
      SavedJson all = old;
      all.update(now);
      for (const auto& setting : all.items()) {
        const std::string& name = setting.key();
        const std::string from = setting_text(old, name);
        const std::string to = setting_text(now, name);
        if (old.contains(name) && now.contains(name) && contains(from + to, "redacted-")) continue;
        add(ChangeKind::fact, say("{} in {}", name, place.key()), nullptr, from, to);
      }
    }
  }

  // A library's answer rests on the devices and the calls of the run, and on whether the library itself was run.
  void compare_consumers() {
    if (!looked_alike()) return;
    for (const auto& consumer : member(after_.json, "consumers").items()) {
      const SavedJson& old = member(member(before_.json, "consumers"), consumer.key());
      const SavedJson& now = consumer.value();
      const bool same_basis = (text_of(old, "basis") == "measured") == (text_of(now, "basis") == "measured");
      const std::string from = text_of(old, "uses_gdr");
      const std::string to = text_of(now, "uses_gdr");
      if (same_basis && !is_one_of(from, {"", "unknown"}) && !is_one_of(to, {"", "unknown"}))
        add(ChangeKind::fact, nullptr, gdr_use_fact(consumer.key(), from), gdr_use_fact(consumer.key(), to));
    }
  }

  // --nic says which NICs are rails.
  void compare_roles(const Device& old_nic, const Device& nic) {
    const Fact old{.value = text_of(device_json(before_, old_nic), "rail")};
    const Fact now{.name = "rail", .value = text_of(device_json(after_, nic), "rail"), .is_incidental = true};
    if (looked_alike() && !old.value.empty() && !now.value.empty()) add(ChangeKind::fact, &nic, old, now);
  }

  void compare_slots(const std::vector<Device>& old_devices, const std::vector<Device>& new_devices) {
    if ((old_devices.empty() && saw_too_little(before_)) || (new_devices.empty() && saw_too_little(after_))) return;
    const auto matches = match_slots(pointers_to(old_devices), pointers_to(new_devices));
    std::vector<bool> was_there(new_devices.size());
    for (std::size_t slot = 0; slot < old_devices.size(); ++slot) {
      const Device& old = old_devices[slot];
      const std::optional<std::size_t> match = matches[slot];
      if (before_.rails.contains(old.name)) rails_.insert(match ? &new_devices[*match] : &old);
      if (!match) {
        add(ChangeKind::fact, &old, presence_fact(old, true), presence_fact(old, false));
        continue;
      }
      const Device& now = new_devices[*match];
      was_there[*match] = true;
      successors_[old.subject()] = now.subject();
      if (!old.pci.empty()) successors_[old.pci] = now.pci;
      labels_[now.subject()] = now.label();
      compare_facts(old.facts, now.facts, &now);
      compare_counters(old, now);
      if (now.is_gpu) continue;
      compare_roles(old, now);
      compare_routes(old, now);
      compare_rates(slot, *match);
    }
    for (std::size_t i = 0; i < new_devices.size(); ++i) {
      const Device& added = new_devices[i];
      if (!was_there[i]) add(ChangeKind::fact, &added, presence_fact(added, false), presence_fact(added, true));
    }
  }

  // A counter that fell was reset, which says nothing about the link.
  void compare_counters(const Device& old_device, const Device& device) {
    const auto old_counters = counters_of(device_json(before_, old_device));
    for (const auto& [name, count] : counters_of(device_json(after_, device))) {
      const auto old = old_counters.find(name);
      if (old != old_counters.end() && count > old->second)
        add(ChangeKind::counter, name, &device, std::to_string(old->second), std::to_string(count));
    }
  }

  // Only pairs that both runs tried count. A route that registers where it had worked was only not tried further.
  void compare_routes(const Device& old_nic, const Device& nic) {
    if (!before_.routes.contains(old_nic.name) || !after_.routes.contains(nic.name)) return;
    std::set<std::array<std::string, 3>> seen;
    const TriedRoutes& now = after_.routes.at(nic.name);
    for (const auto& [key, from] : before_.routes.at(old_nic.name)) {
      const auto& [route, gpu] = key;
      const auto found = now.find({route, successors_.contains(gpu) ? successors_[gpu] : gpu});
      if (found == now.end() || (from != "fails" && found->second != "fails")) continue;
      if (seen.insert({route, from, found->second}).second)
        add(ChangeKind::fact, &nic, route_fact(route, from), route_fact(route, found->second));
    }
  }

  // A NIC's rate is that of its slowest pair, and --all-pairs adds far ones.
  void compare_rates(std::size_t old_index, std::size_t new_index) {
    const Device& nic = after_.inventory.nics[new_index];
    const bool same_pairs = before_.tried_all_pairs() == after_.tried_all_pairs();
    if (before_.bandwidths.empty() || after_.bandwidths.empty() || !same_pairs) return;
    const double old_rate = before_.bandwidths[old_index];
    const double new_rate = after_.bandwidths[new_index];
    const auto [lower_rate, higher_rate] = std::minmax(old_rate, new_rate);
    if (lower_rate > 0 && is_much_slower(lower_rate, higher_rate))
      add(ChangeKind::fact, &nic, bandwidth_fact(old_rate), bandwidth_fact(new_rate));
  }

  void compare_judgements() {
    const FindingDifferences findings = compare_findings(before_, after_, successors_);
    for (Change change : findings.changes) {
      change.label = labels_.contains(change.subject) ? labels_[change.subject] : change.subject;
      changes_.push_back(std::move(change));
    }
    if (!outcomes_are_comparable(findings)) return;
    add(ChangeKind::outcome, nullptr, verdict_fact(before_.json), verdict_fact(after_.json));
    add(ChangeKind::outcome, "root cause", nullptr, text_of(before_.json, "root_cause"),
        text_of(after_.json, "root_cause"));
  }

  // They are not where they differ only by what one run did not look at.
  bool outcomes_are_comparable(const FindingDifferences& findings) const {
    const Strings causes{text_of(before_.json, "root_cause"), text_of(after_.json, "root_cause")};
    if (causes[0].empty() && causes[1].empty()) return looked_alike();
    const auto is_about_a_cause = [&](const Change& change) { return has(causes, change.fact); };
    const auto is_set_aside = [&](const std::string& cause) { return findings.set_aside.contains(cause); };
    return std::ranges::any_of(findings.changes, is_about_a_cause) || std::ranges::none_of(causes, is_set_aside);
  }

  const Snapshot& before_;
  const Snapshot& after_;
  std::set<const Device*> rails_;                  // the old rails, or the new NICs in their slots
  std::map<std::string, std::string> successors_;  // an old name or address -> the new one in that slot
  std::map<std::string, std::string> labels_;      // by new subject
  std::vector<Change> changes_;
};

}  // namespace

SavedJson report_in(const DiffInput& input) {
  try {
    return only_report_in(input.source, input.text);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(say("{}: {}", input.source, error.what()));
  }
}

Diff compare_reports(const DiffInput& before, const DiffInput& after) {
  if (std::optional<Diff> diff = compare_fabric_reports(before, after)) return std::move(*diff);
  const SavedJson old_report = report_in(before);
  return compare_nodes({old_report}, {report_in(after)});
}

Diff compare_nodes(const Snapshot& before, const Snapshot& after) {
  return {side_of(before.json), side_of(after.json), Comparison(before, after).changes()};
}

Diff::Side side_of(const SavedJson& report) {
  return {text_of(report, "host"), text_of(report, "time"), text_of(report, "tool_version")};
}

}  // namespace gdr
