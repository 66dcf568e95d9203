#pragma once

#include "base/fields.hpp"
#include "gdr/codes.hpp"

namespace gdr {

// The last line of a report fits one line of a terminal.
constexpr std::size_t longest_summary = 80;

template <>
inline std::optional<Code> from_name<Code>(std::string_view name) {
  return find_code(name);
}

// From the least to the most serious.
enum class Status { skip, pass, info, unknown, warn, fail };
constexpr auto names_of(Status /*unused*/) {
  return std::to_array<std::string_view>({"skip", "pass", "info", "unknown", "warn", "fail"});
}

enum class Scope { node, process };
constexpr auto names_of(Scope /*unused*/) { return std::to_array<std::string_view>({"node", "process"}); }

enum class Confidence { proven, suspected };
constexpr auto names_of(Confidence /*unused*/) { return std::to_array<std::string_view>({"proven", "suspected"}); }

struct Evidence {
  std::string source;
  std::string value;

  bool operator==(const Evidence&) const = default;

  GDR_FIELDS(source, value)
};

// A step of a fix is a command, a sentence behind "# ", or a command that is held back. That last kind stands behind
// this prefix, so that pasting the fix does not run it, and is printed on a line of its own.
constexpr std::string_view held_back_prefix = "#   ";
inline bool is_comment(std::string_view step) { return step.starts_with('#'); }
inline bool is_held_back(std::string_view step) { return step.starts_with(held_back_prefix); }

// For a command that can reach other nodes, remove a driver, end jobs, or that fits only some sites.
// The sentence before it says what the risk is.
inline std::string held_back(const std::string& step) {
  return is_comment(step) ? step : std::string(held_back_prefix) + step;
}
Strings all_held_back(const Strings& steps);

// Pasted whole, as root, a fix leaves the node no worse, also after the next boot.
struct Fix {
  Strings steps;  // the catalogue's, where a check gives none
  bool reboot = false;
  Strings alternative;  // the other way out; the report holds its commands back
  bool steps_mention_reboot = false;
  std::string short_command;  // for the summary line, where one command fixes the whole node

  // The steps, and a last one that asks for the reboot unless they do so themselves.
  Strings steps_with_reboot() const;

  GDR_FIELDS(steps, reboot, alternative, steps_mention_reboot)
};

// What a finding is about: a device, a module or a file, on a host.
struct Subject {
  std::string device;  // empty for the host as a whole
  std::string host;    // empty where the report is about one node

  Subject() = default;
  Subject(std::string its_device, std::string its_host = "")
      : device(std::move(its_device)), host(std::move(its_host)) {}
  Subject(const char* its_device) : device(its_device) {}

  // "mlx5_3", "gpu002" or "gpu002/mlx5_3".
  std::string text() const { return host.empty() || device.empty() ? host + device : host + "/" + device; }
  auto operator<=>(const Subject&) const = default;

  GDR_FIELDS(device, host)
};

struct Subjects : std::vector<Subject> {
  using vector::vector;
  Subjects(const Strings& devices) : vector(devices.begin(), devices.end()) {}

  Strings texts() const {
    return collect(*this, [](const Subject& subject) { return subject.text(); });
  }
};

// Where a technician finds a NIC and its cable. What is not known is empty.
struct Location {
  Subject nic;  // without a device for a card that has no RDMA device, or is gone
  std::string interface;
  std::string slot;  // the number on the chassis
  std::string pci;
  std::string port_guid;  // on InfiniBand
  std::string mac;        // on Ethernet
  bool slot_is_empty = false;

  // "mlx5_4: ibp154s0, slot 38 (0000:9a:00.0), port GUID 0x0c42a10300160c50"
  std::string text() const;
  bool operator==(const Location&) const = default;

  GDR_FIELDS(nic, interface, slot, pci, port_guid, mac, slot_is_empty)
};

struct Finding {
  Code code = Code::not_observed;
  Status status = Status::info;
  Scope scope = Scope::node;
  Confidence confidence = Confidence::proven;
  Subjects subjects;
  std::string message;
  std::vector<Evidence> evidence;
  Fix fix;
  // A secondary finding is the root cause only for want of another, and a secondary `unknown` leaves a proof standing.
  bool secondary = false;
  // A few words for the summary line, where the catalogue's title would miss the figures: "7 of 8 GPUs".
  std::string headline;
  // For a warning that the last line of a pass must spell out: "mlx5_4 is down".
  std::string caveat;
  bool headline_names_subjects = false;  // so no list of them needs to follow it
  std::vector<Location> locations;

  // These are filled in after the check has run.
  std::string check;
  std::optional<Status> status_before_ignoring;
  bool weighed = false;  // it comes from another host, whose own policy has decided its status

  std::string title() const { return headline.empty() ? std::string(entry(code).title) : headline; }
  bool ignored() const { return status_before_ignoring.has_value(); }
  // Unread ACS settings are reported as unknown, and never decide the verdict.
  bool bears_on_verdict() const { return code != Code::acs_unreadable; }

  GDR_FIELDS(code, status, scope, confidence, subjects, message, evidence, fix, secondary, caveat, locations, check,
             status_before_ignoring)
};

}  // namespace gdr
