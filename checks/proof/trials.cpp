#include "checks/proof/trials.hpp"

#include "base/errno_names.hpp"
#include "base/fields.hpp"
#include "base/phrases.hpp"
#include "base/sizes.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "checks/logs/meanings.hpp"

namespace gdr {
namespace {

// An idle GPU shows a few MiB, and another probe's context about 0.5 GiB. A training job holds far more.
constexpr std::int64_t least_memory_of_a_job = 1 * GiB;

std::string what_went_wrong(const Attempt& attempt) {
  if (attempt.wrong_bytes > 0) {
    return say("completed with {} wrong", counted(static_cast<std::size_t>(attempt.wrong_bytes), "byte"));
  }
  if (attempt.stalled) return "no completion";
  if (!attempt.wc_status) return attempt.result.text();
  return say("{}, vendor {:#x}", completion_text(*attempt.wc_status), attempt.vendor_error.value_or(0));
}

void read_step(Trials& trials, const TrialKey& key, const std::string& value) {
  const auto gpu = [&]() -> GpuTrial& { return trials.gpus[key.gpu]; };
  const auto pair = [&]() -> PairTrial& { return trials.pairs[{key.nic, key.gpu}]; };
  switch (key.step) {
    case Step::verbs_listing: trials.verbs = decode<VerbsListing>(value); break;
    case Step::mig_parent: trials.mig_parents[key.name] = value; break;
    case Step::interruption: trials.interruptions.push_back(decode<Interruption>(value)); break;
    case Step::failed_call: trials.failed_calls.push_back(decode<CallResult>(value)); break;
    case Step::gpu_state: gpu().state = decode<GpuState>(value); break;
    case Step::cuda: gpu().cuda = decode<CudaTrial>(value); break;
    case Step::fatal_error: gpu().fatal_error = decode<CallResult>(value); break;
    case Step::dmabuf_export: gpu().dmabuf_export = decode<CallResult>(value); break;
    case Step::vmm_allocation: gpu().vmm_allocation = decode<CallResult>(value); break;
    case Step::vmm_export: gpu().vmm_export = decode<CallResult>(value); break;
    case Step::default_nics: gpu().default_nics = words(value); break;
    case Step::library: trials.libraries.answers[{key.name, key.gpu}] = value; break;
    case Step::import_probe: pair().import_probe = decode<CallResult>(value); break;
    case Step::side_device: pair().side_device = decode<SideDevice>(value); break;
    case Step::no_transport: pair().no_transport = decode<CallResult>(value); break;
    case Step::host: pair().host = decode<Attempt>(value); break;
    case Step::route: pair().routes[key.route] = decode<Attempt>(value); break;
    case Step::vmm_route: pair().vmm[key.route] = decode<Attempt>(value); break;
    case Step::bandwidth: pair().bandwidth = decode<Bandwidth>(value); break;
  }
}

}  // namespace

bool CallResult::is_fatal_gpu_error() const {
  const bool uncorrectable = code == cuda_result::ecc_uncorrectable || code == cuda_result::nvlink_uncorrectable;
  return uncorrectable && domain == Domain::cuda;
}

bool CallResult::is_mps_error() const {
  return code >= cuda_result::first_of_mps && code <= cuda_result::last_of_mps && domain == Domain::cuda;
}

std::string CallResult::text() const {
  if (code == 0) return "succeeded";
  if (code == missing) return name.empty() ? "not in this library" : name;
  if (is_errno()) return errno_text(code);
  return name.empty() ? say("error {}", code) : say("error {} ({})", code, name);
}

std::string Attempt::text() const {
  if (!failed()) return std::string(name_of(outcome));
  if (direction.empty()) return what_went_wrong(*this);
  return say("{}, {}", what_went_wrong(*this), direction == "both" ? "both ways" : direction);
}

// The memory of a coherent GPU is also the host's, which may fill it with its page cache.
bool is_busy(const Node& node, const Gpu& gpu, const GpuState& state) {
  return state.processes > 0 || (state.memory_used >= least_memory_of_a_job && !is_coherent(node, gpu));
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
  for (auto at = pairs.lower_bound({nic, ""}); at != pairs.end() && at->first.first == nic; ++at) {
    found.push_back(&at->second);
  }
  return found;
}

bool Trials::control_passed(const std::string& nic) const {
  return std::ranges::any_of(of_nic(nic), [](const PairTrial* trial) { return trial->host.outcome == Outcome::works; });
}

Trials read_trials(const Recording& recording) {
  Trials trials;
  for (const auto& [question, answer] : recording.answers) {
    const auto& [kind, text] = question;
    if (!answer.known() && answer.gap() == Gap::too_large) trials.oversized_files.push_back(text);
    if (!answer.known() || kind != Kind::trial) continue;
    if (const auto key = TrialKey::parse(text)) read_step(trials, *key, *answer);
  }
  return trials;
}

}  // namespace gdr
