#include "gdr/model/trials.hpp"

#include "gdr/base/errno_names.hpp"
#include "gdr/base/fields.hpp"
#include "gdr/base/phrases.hpp"

namespace gdr {
namespace {

std::string_view completion_name(int status) {
  switch (status) {
    case 4: return " (local protection error)";
    case 5: return " (flushed)";
    case 10: return " (remote access error)";
    case 11: return " (remote operation error)";
    case 12: return " (no acknowledgement)";
    default: return "";
  }
}

void read_gpu_step(GpuTrial& gpu, std::string_view step, const std::string& value) {
  if (step == "state") gpu.state = decode<GpuState>(value);
  if (step == "cuda") gpu.cuda = decode<CudaTrial>(value);
  if (step == "export") gpu.dmabuf_export = decode<CallResult>(value);
  if (step == "vmm") gpu.vmm_allocation = decode<CallResult>(value);
  if (step == "vmm-export") gpu.vmm_export = decode<CallResult>(value);
  if (step == "default-nics") gpu.default_nics = words(value);
}

void read_pair_step(PairTrial& pair, std::string_view step, const std::string& value) {
  if (step == "import-probe") pair.import_probe = decode<CallResult>(value);
  if (step == "host") pair.host = decode<Attempt>(value);
  if (step == "bandwidth") pair.bandwidth = decode<Bandwidth>(value);
  if (const auto route = from_name<Route>(step)) pair.routes[*route] = decode<Attempt>(value);
  if (const auto route = from_name<Route>(cut(step, '-').second); route && step.starts_with("vmm-")) {
    pair.vmm[*route] = decode<Attempt>(value);
  }
}

void read_step(Trials& trials, const Strings& key, const std::string& value) {
  if (key.empty()) return;
  if (key[0] == "gpu" && key.size() == 3) read_gpu_step(trials.gpus[key[1]], key[2], value);
  if (key[0] == "pair" && key.size() == 4)
    read_pair_step(trials.pairs[{key[2], key[1] == "-" ? "" : key[1]}], key[3], value);
  if (key[0] == "mig" && key.size() == 2) trials.mig_parents[key[1]] = value;
  if (key[0] == "interruption") trials.interruptions.push_back(decode<Interruption>(value));
  if (key[0] == "failed") trials.failed_calls.push_back(decode<CallResult>(value));
  if (key[0] == trial_key::verbs) trials.verbs = decode<VerbsListing>(value);
  if (key[0] == trial_key::nccl) trials.nccl_version = value;
}

}  // namespace

std::string CallResult::text() const {
  if (code == 0) return "succeeded";
  if (code == missing) return name.empty() ? "not in this library" : name;
  if (is_errno()) return errno_text(code);
  return name.empty() ? say("error {}", code) : say("error {} ({})", code, name);
}

std::string Attempt::text() const {
  if (!failed()) return std::string(name_of(outcome));
  const std::string way = direction.empty() ? "" : direction == "both" ? ", both ways" : ", " + direction;
  if (wrong_bytes > 0)
    return say("completed with {} wrong{}", counted(static_cast<std::size_t>(wrong_bytes), "byte"), way);
  if (stalled) return "no completion" + way;
  if (!wc_status) return result.text();
  return say("status {}{}, vendor {:#x}{}", *wc_status, completion_name(*wc_status), vendor_error.value_or(0), way);
}

const GpuTrial& Trials::gpu(std::string_view pci) const {
  static const GpuTrial untried;
  const auto found = gpus.find(pci);
  return found == gpus.end() ? untried : found->second;
}

const PairTrial& Trials::pair(const std::string& gpu, const std::string& nic) const {
  static const PairTrial untried;
  const auto found = pairs.find({nic, gpu});
  return found == pairs.end() ? untried : found->second;
}

std::vector<const PairTrial*> Trials::of_nic(const std::string& nic) const {
  std::vector<const PairTrial*> found;
  for (auto at = pairs.lower_bound({nic, ""}); at != pairs.end() && at->first.first == nic; ++at)
    found.push_back(&at->second);
  return found;
}

Trials read_trials(const Recording& recording) {
  Trials trials;
  for (const auto& [question, answer] : recording.answers) {
    if (!answer.known() && answer.gap() == Gap::too_large) trials.oversized_files.push_back(question.second);
    if (answer.known() && question.first == Kind::trial) read_step(trials, words(question.second), *answer);
  }
  return trials;
}

}  // namespace gdr
