#include "system/proof/prover.hpp"

#include "gdr/model/gpu_traits.hpp"
#include "system/drivers/surveys.hpp"
#include "system/proof/proof_worker.hpp"

namespace gdr {
namespace {

constexpr Seconds stuck_after{60}, orphan_patience{1}, longest_transfer{3};
constexpr std::size_t most_nics_without_gpu = 32;

Assignment assignment_for(const Gpu* gpu, const Plan& plan, const Trials& trials, const Policy& policy) {
  Assignment assignment{.use_gpu = gpu && (policy.allow_busy || trials.gpu(gpu->pci).state.processes.value_or(0) == 0)};
  if (!trials.verbs || trials.verbs->result.failed()) return assignment;
  if (!gpu) {
    assignment.nics =
        collect(plan.usable.empty() ? plan.openable : plan.usable, [](const Nic* nic) { return nic->name; });
    assignment.nics.resize(std::min(assignment.nics.size(), most_nics_without_gpu));
    return assignment;
  }
  // The pairs that decide the verdict come first.
  for (const bool wanted : {true, false}) {
    for (const Pair& pair : plan.pairs_of(*gpu)) {
      if (pair.selected && pair.is_default == wanted) assignment.nics.push_back(pair.nic->name);
    }
    if (wanted && policy.bandwidth) assignment.timed_nics = assignment.nics;
  }
  return assignment;
}

}  // namespace

Prover::Prover(Supervisor& supervisor, Recording& recording, const Node& node, const Policy& policy,
               std::optional<Account> user)
    : supervisor_(supervisor), recording_(recording), node_(node), policy_(policy), user_(std::move(user)) {}

Job Prover::job(std::function<void(Channel&)> body) const { return {.body = std::move(body), .user = user_}; }

// CUDA, NVML and verbs would each load their kernel module, so none is called before files show it loaded.
void Prover::start() {
  const Strings instances = named_instances(node_, policy_);
  if (instances.empty() || !node_.module("nvidia").loaded()) return plan_probes();
  Job placing = job([instances](Channel& channel) { place_instances(channel, instances); });
  placing.patience = share_of_timeout(0.3);
  placing.on_end = [this](const Ending&) { plan_probes(); };
  supervisor_.start(std::move(placing));
}

void Prover::plan_probes() {
  const Plan plan = make_plan(node_, read_trials(recording_), policy_);
  for (const Gpu* gpu : plan.gpus) {
    if (!node_.module("nvidia").loaded() || lacks_driver(node_, *gpu)) continue;
    const auto instance = plan.instances.find(gpu->pci);
    Probe& probe = probes_.emplace_back(
        Probe{.gpu = gpu, .instance = instance == plan.instances.end() ? "" : instance->second, .waiting = true});
    probe.lock.emplace(gpu->pci);
    try_lock(probe);
  }
  listing_verbs_ = !plan.openable.empty() && node_.stack.verbs_running.is(true);
  if (listing_verbs_) {
    Job listing = job(list_verbs_devices);
    listing.patience = share_of_timeout(0.5);
    listing.on_end = [this](const Ending&) { listing_verbs_ = false, assign_when_settled(); };
    supervisor_.start(std::move(listing));
    if (probes_.empty()) launch(probes_.emplace_back(Probe{.surveyed = true}));
  }
}

void Prover::try_lock(Probe& probe) {
  const GpuLock::State state = probe.lock->try_acquire();
  if (state == GpuLock::State::acquired) {
    probe.waiting = false;
    return launch(probe);
  }
  // A killed worker that has not left within a moment will not leave soon. And a probe needs some time to run in.
  const bool orphaned = state == GpuLock::State::held_by_orphan;
  if (orphaned && !probe.orphan_seen) probe.orphan_seen = Clock::now();
  const Seconds age = probe.lock->orphan_age();
  const bool stuck = orphaned && age >= stuck_after;
  const bool hopeless = orphaned && Clock::now() - *probe.orphan_seen > orphan_patience && age > Seconds(0);
  if (!stuck && !hopeless && supervisor_.time_left() > share_of_timeout(0.1)) return;
  supervisor_.note(
      {.reason = stuck ? Interruption::Reason::stuck : Interruption::Reason::in_progress,
       .gpu = probe.gpu->pci,
       .call = probe.lock->path(),
       .detail = orphaned ? say("held by a worker that was killed {:.0f} s ago", age.count()) : "held by another run"});
  probe.waiting = false;
  probe.lock.reset();
}

bool Prover::poll_locks() {
  for (Probe& probe : probes_) {
    if (probe.waiting) try_lock(probe);
  }
  return std::ranges::any_of(probes_, &Probe::waiting);
}

// NVML is asked under the lock too, or another run's context would look like a job.
void Prover::launch(Probe& probe) {
  const auto start = [&](Job work, const std::function<void()>& then) {
    work.gpu = probe.gpu ? probe.gpu->pci : "";
    work.lock = probe.lock ? probe.lock->for_workers() : -1;
    work.on_end = [&probe, then](const Ending& ending) {
      if (ending.abandoned && probe.lock) probe.lock->mark_orphaned();
      if (--probe.workers_alive == 0) probe.lock.reset();
      if (then) then();
    };
    ++probe.workers_alive;
    return supervisor_.start(std::move(work));
  };
  const Seconds patience = std::min(longest_transfer, share_of_timeout(0.2));
  probe.worker =
      start(job([&, patience](Channel& channel) { run_proof(channel, node_, probe.gpu, probe.instance, patience); }),
            nullptr);
  if (!probe.gpu) return;
  Job survey = job([&](Channel& channel) { survey_gpu(channel, *probe.gpu, probe.instance); });
  survey.patience = share_of_timeout(0.4);
  survey.essential = false;
  start(std::move(survey), [this, &probe] { probe.surveyed = true, assign_when_settled(); });
}

void Prover::assign_when_settled() {
  const auto due = [](const Probe& probe) { return probe.surveyed && !probe.assigned; };
  if (listing_verbs_ || std::ranges::none_of(probes_, due)) return;
  const Trials trials = read_trials(recording_);
  const Plan plan = make_plan(node_, trials, policy_);
  for (Probe& probe : probes_) {
    if (!due(probe)) continue;
    probe.assigned = true;
    supervisor_.reply(probe.worker, assignment_for(probe.gpu, plan, trials, policy_).line());
    if (!probe.gpu) continue;
    Strings defaults;
    for (const Pair& pair : plan.pairs_of(*probe.gpu)) {
      if (pair.is_default) defaults.push_back(pair.nic->name);
    }
    recording_.answers[{Kind::trial, trial_key::gpu(probe.gpu->pci, "default-nics")}] = join(defaults, " ");
  }
}

}  // namespace gdr
