// What the kernel's log adds to the findings.

#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "gdr/check.hpp"
#include "gdr/log_rule.hpp"

namespace gdr::checks {

extern const Check gpu_log;
extern const Check nic_log;

namespace {

// A GPU or a NIC in scope, or a bridge above one.
struct LoggedDevice {
  std::string subject;
  std::string label;
  const Check* check = nullptr;
  Status status = Status::warn;
};

std::string when_logged(const KernelLine& line) {
  constexpr std::int64_t minute = 60;
  constexpr std::int64_t hour = 60 * minute;
  constexpr std::int64_t day = 24 * hour;
  if (line.during_proof) return "during this run";
  if (line.seconds_after_boot < 0) return "at an unknown time";
  std::pair<std::int64_t, std::string_view> unit{1, "second"};
  for (const auto& larger : {std::pair(minute, "minute"), std::pair(hour, "hour"), std::pair(day, "day")}) {
    if (line.seconds_after_boot >= 2 * larger.first) unit = larger;
  }
  return counted(static_cast<std::size_t>(line.seconds_after_boot / unit.first), unit.second) + " after boot";
}

// The PCI addresses of a finding's subjects, which are addresses and NIC names.
Strings subject_addresses(const Node& node, const Finding& finding) {
  Strings addresses =
      filter(finding.subjects.texts(), [](const std::string& subject) { return parse_pci_address(subject); });
  for (const Nic& nic : node.nics) {
    if (has(finding.subjects, nic.name)) addresses.push_back(nic.pci);
  }
  return addresses;
}

// Whether the line names the function or a bridge above it.
bool names_way_to(const Node& node, const KernelLine& line, const std::string& address) {
  const auto named = [&](const std::string& bridge) { return line.names(bridge); };
  return line.names(address) || std::ranges::any_of(node.function(address).bridges, named);
}

// A line about a failing device that came while the proof ran counts whatever it says.
bool line_explains(const Node& node, const KernelLine& line, const Meaning& meaning, const Finding& finding) {
  const bool gives_its_cause = has(meaning.causes, finding.code);
  const bool came_with_failure = line.during_proof && finding.status == Status::fail && meaning.weight == Weight::error;
  if (finding.code == Code::kernel_log_errors || (!gives_its_cause && !came_with_failure)) return false;
  const Strings addresses = subject_addresses(node, finding);
  if (line.device.empty() || addresses.empty()) return gives_its_cause;
  return std::ranges::any_of(addresses, [&](const std::string& address) { return names_way_to(node, line, address); });
}

// Reports show only the first pieces of evidence, so the kernel's lines come right after the finding's own first.
void add_quotes(Finding& finding, std::vector<Evidence> quotes) {
  constexpr std::size_t most_quotes = 4;
  std::erase_if(quotes, [&](const Evidence& quote) { return has(finding.evidence, quote); });
  quotes.resize(std::min(quotes.size(), most_quotes));
  finding.evidence.insert(finding.evidence.begin() + (finding.evidence.empty() ? 0 : 1), quotes.begin(), quotes.end());
}

// The failed call cannot show this cause, so the finding's own fix does not address it.
void learn_of_missing_keys(const KernelLine& line, const Meaning& meaning, Finding& finding) {
  const bool out_of_keys = contains(line.text, "CREATE_MKEY") && contains(line.text, "no resources");
  if (!out_of_keys || !has(meaning.causes, finding.code) || contains(finding.message, meaning.hint)) return;
  finding.message += say(" {}", meaning.hint);
  finding.fix = {.steps = {"# See what is registered, and by which processes:", "rdma resource show",
                           "sudo rdma resource show mr",
                           "# If no running job holds the keys, drain the node and reboot it."}};
}

bool jobs_use(const Plan& plan, const Nic& nic) {
  const auto is_its_pair = [&](const Pair& pair) { return pair.is_default && pair.nic == &nic; };
  return plan.is_rail_in_scope(nic) || std::ranges::any_of(plan.pairs, is_its_pair);
}

// The devices come before the bridges. The faults of a NIC that these GPUs do not use are only notes.
std::optional<LoggedDevice> device_in_scope(const Facts& facts, const KernelLine& line) {
  std::vector<std::pair<std::string, LoggedDevice>> devices;
  devices.reserve(facts.plan.gpus.size() + facts.plan.nics.size());
  for (const Gpu* gpu : facts.plan.gpus) devices.push_back({gpu->pci, {gpu->pci, gpu_label(*gpu), &gpu_log}});
  for (const Nic* nic : facts.plan.nics) {
    const Status status = jobs_use(facts.plan, *nic) ? Status::warn : Status::info;
    devices.push_back({nic->pci, {nic->name, nic->name, &nic_log, status}});
  }
  for (const auto& [address, device] : devices) {
    if (line.names(address)) return device;
  }
  for (const auto& [address, device] : devices) {
    if (device.status != Status::warn || !names_way_to(facts.node, line, address)) continue;
    return LoggedDevice{device.subject, "a PCIe bridge above " + device.label, device.check};
  }
  return std::nullopt;
}

// One finding for each device, worded by the first line that comes.
void report_fault(const LoggedDevice& device, const KernelLine& line, const Meaning& meaning,
                  std::vector<Finding>& faults) {
  auto same = std::ranges::find(faults, Subjects{device.subject}, &Finding::subjects);
  if (same == faults.end()) {
    const std::string message =
        say("The kernel logged a fault of {}, {}. {}", device.label, when_logged(line), meaning.hint);
    Finding finding{.code = Code::kernel_log_errors,
                    .status = device.status,
                    .confidence = Confidence::suspected,
                    .subjects = {device.subject},
                    .message = std::string(trim(message)),
                    .secondary = true};
    finding.check = device.check->id;
    same = faults.insert(faults.end(), finding);
  }
  same->evidence.push_back(quote_of(line));
}

// The findings come from weigh_kernel_log, since they depend on what all other checks have found.
void check_log_was_read(const Facts& facts, CheckResult& out) {
  const KernelLog& log = facts.node.kernel_log;
  if (!log.known()) {
    out.skipped = log.gap() == Gap::denied ? "only root can read the kernel log" : "the kernel log is not available";
  } else if (std::ranges::count(*log, unreadable_log_line, &KernelLine::text) > 0) {
    out.skipped = "the kernel log has lines that are not records of /dev/kmsg";
  }
}

}  // namespace

Evidence quote_of(const KernelLine& line) {
  const std::string repeats = line.count > 1 ? say(", the last of {}", line.count) : "";
  return {say("kernel log, {}{}", when_logged(line), repeats), line.text};
}

extern const Check gpu_log{
    .id = "gpu.log",
    .area = "gpus",
    .title = "The kernel has logged no other fault of a GPU",
    .codes = {Code::kernel_log_errors},
    .run = check_log_was_read,
};

extern const Check nic_log{
    .id = "nic.log",
    .area = "nics",
    .title = "The kernel has logged no other fault of a NIC",
    .codes = {Code::kernel_log_errors},
    .run = check_log_was_read,
};

}  // namespace gdr::checks

namespace gdr {

void weigh_kernel_log(const Facts& facts, std::vector<Finding>& findings) {
  using namespace checks;
  std::vector<std::vector<Evidence>> quotes(findings.size());
  std::vector<Finding> faults;
  for (const KernelLine& line : facts.node.kernel_log.value_or({})) {
    const std::optional<LogMessage> message = recognise(line.text);
    if (!message || message->meaning.causes.empty()) continue;
    bool accounted_for = false;
    for (std::size_t i = 0; i < findings.size(); ++i) {
      if (!line_explains(facts.node, line, message->meaning, findings[i])) continue;
      quotes[i].push_back(quote_of(line));
      learn_of_missing_keys(line, message->meaning, findings[i]);
      accounted_for = accounted_for || findings[i].status >= Status::warn;
    }
    const bool is_fault = message->rule->is_device_fault && message->meaning.weight == Weight::error;
    if (accounted_for || !is_fault) continue;
    if (const auto device = device_in_scope(facts, line)) report_fault(*device, line, message->meaning, faults);
  }
  for (std::size_t i = 0; i < findings.size(); ++i) add_quotes(findings[i], quotes[i]);
  append(findings, faults);
}

}  // namespace gdr
