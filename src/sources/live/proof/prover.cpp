#include "sources/live/proof/prover.hpp"

#include "checks/advice.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "os/drivers/surveys.hpp"

namespace gdr {
namespace {

constexpr Seconds longest_transfer{3};
constexpr std::size_t most_nics_without_gpu = 32;
constexpr std::size_t most_controls = 3;

// The plan shares out the rails that tie for a GPU. But with Data Direct a job uses the one that owns the function on
// the GPU's switch, and only the driver knows which that is, so the GPU is tried with all of them.
Assignment pairs_to_prove(const Node& node, const Plan& plan, const Gpu& gpu) {
  const auto pairs = plan.pairs_of(gpu);
  const auto planned = std::ranges::find_if(pairs, &Pair::is_default);
  const bool takes_ties = planned != pairs.end() && data_direct_function(node, gpu) != nullptr;
  Assignment assignment;
  for (const Pair& pair : pairs) {
    const bool is_tied_rail =
        takes_ties && pair.distance == planned->distance && plan.is_rail(*pair.nic) && has(plan.probed, pair.nic);
    if (pair.is_default || is_tied_rail) {
      assignment.default_nics.push_back(pair.nic->name);
    } else if (pair.selected) {
      assignment.other_nics.push_back(pair.nic->name);
    }
  }
  return assignment;
}

Assignment nics_to_try_alone(const Plan& plan) {
  Strings names = checks::nic_names(plan.probed);
  names.resize(std::min(names.size(), most_nics_without_gpu));
  return {.default_nics = names};
}

// A rail on which host memory fails is to blame only if a twin passes the same test. This finds a twin to try for a
// rail that has no such proof yet.
const Nic* missing_control(const Plan& plan, const Trials& trials, const Nics& tried) {
  const auto failed = [](const PairTrial* trial) { return trial->host.failed(); };
  const auto passed = [&](const Nic* twin) { return trials.control_passed(twin->name); };
  const auto untried = [&](const Nic* twin) { return trials.of_nic(twin->name).empty() && !has(tried, twin); };
  for (const Nic* rail : plan.all_rails) {
    if (has(tried, rail) || std::ranges::none_of(trials.of_nic(rail->name), failed)) continue;
    const Nics twins = plan.controls_for(*rail);
    const auto twin = std::ranges::find_if(twins, untried);
    if (twin != twins.end() && std::ranges::none_of(twins, passed)) return *twin;
  }
  return nullptr;
}

}  // namespace

Prover::Prover(Supervisor& supervisor, Recording& recording, const Node& node, const Examination& examination,
               std::optional<Account> user)
    : supervisor_(supervisor),
      recording_(recording),
      node_(node),
      policy_(examination.policy),
      // CUDA and NVML would load the kernel module, so neither is called before files show it loaded.
      use_gpus_(examination.use_gpus && node.module("nvidia").loaded()),
      user_(std::move(user)),
      stage_(examination.source->calls_drivers ? Stage::placing_instances : Stage::done) {
  // Only NVML knows on which GPU a MIG instance lies, and the scope depends on it.
  const Strings instances = named_instances(node_, policy_);
  if (done() || instances.empty() || !use_gpus_) return;
  placing_ = supervisor_.start({.body = [instances](Channel& channel) { place_instances(channel, instances); },
                                .user = user_,
                                .patience = supervisor_.share_of_timeout(0.3)});
}

void Prover::advance() {
  caught_up_ = false;
  if (stage_ == Stage::placing_instances && has_ended(placing_)) {
    plan_probes();
    stage_ = Stage::probing;
  }
  if (stage_ == Stage::probing) {
    for (Probe& probe : probes_) advance(probe);
    std::erase_if(probes_, [](const Probe& probe) { return probe.stage == Probe::Stage::done; });
    if (probes_.empty()) stage_ = Stage::controlling;
  }
  if (stage_ == Stage::controlling && has_ended(control_) && !start_next_control()) stage_ = Stage::done;
}

bool Prover::has_moved_bytes() const {
  return stage_ >= Stage::probing && std::ranges::all_of(probes_, &Probe::moved_bytes);
}

void Prover::advance(Probe& probe) {
  if (probe.stage == Probe::Stage::locking) launch_when_locked(probe);
  if (probe.stage == Probe::Stage::surveying && has_ended(probe.survey) && has_ended(listing_)) assign(probe);
  if (probe.proof && !supervisor_.take_told(*probe.proof).empty()) probe.moved_bytes = true;
  if (probe.stage == Probe::Stage::proving && has_ended(probe.proof)) end_proof(probe);
  if (probe.stage == Probe::Stage::running_libraries) run_libraries(probe);
}

void Prover::plan_probes() {
  catch_up();
  for (const Gpu* gpu : plan_.gpus) {
    if (!use_gpus_ || lacks_driver(node_, *gpu)) continue;
    Probe& probe = probes_.emplace_back();
    probe.gpu = gpu;
    if (plan_.instances.contains(gpu->pci)) probe.instance = plan_.instances.at(gpu->pci);
    probe.lock_wait.emplace(probe.lock.emplace(gpu->pci), gpu->pci);
    launch_when_locked(probe);
  }
  // Verbs would load the RDMA core, so they are not called before files show it loaded.
  if (plan_.openable.empty() || !node_.stack.verbs_running.is(true)) return;
  listing_ =
      supervisor_.start({.body = list_verbs_devices, .user = user_, .patience = supervisor_.share_of_timeout(0.5)});
  if (probes_.empty()) probes_.emplace_back();
}

// NVML is asked under the lock too, or another run's context would look like a job.
void Prover::launch_when_locked(Probe& probe) {
  const auto lock = probe.lock_wait ? probe.lock_wait->poll(supervisor_) : LockWait::Result::acquired;
  if (lock == LockWait::Result::given_up) probe.stage = Probe::Stage::done;
  if (lock != LockWait::Result::acquired) return;
  probe.stage = Probe::Stage::surveying;
  probe.proof = supervisor_.start(proof_job(probe));
  if (!probe.gpu) return;
  Job survey = job_for(probe, [&probe](Channel& channel) { survey_gpu(channel, *probe.gpu, probe.instance); });
  survey.patience = supervisor_.share_of_timeout(0.4);
  survey.decides_verdict = false;
  probe.survey = supervisor_.start(std::move(survey));
}

void Prover::assign(Probe& probe) {
  catch_up();
  Assignment assignment = probe.gpu ? pairs_to_prove(node_, plan_, *probe.gpu) : nics_to_try_alone(plan_);
  if (probe.gpu) {
    const TrialKey key{.step = Step::default_nics, .gpu = probe.gpu->pci};
    recording_.answers[{Kind::trial, key.text()}] = join(assignment.default_nics, " ");
  }
  if (!trials_.verbs || trials_.verbs->result.failed()) assignment = {};
  assignment.use_gpu =
      probe.gpu && (policy_.allow_busy || !is_busy(node_, *probe.gpu, trials_.gpu(probe.gpu->pci).state));
  supervisor_.reply(*probe.proof, assignment.line());
  probe.stage = Probe::Stage::proving;
}

// A library is run only on a GPU that gave the proof a context and then let it go.
void Prover::end_proof(Probe& probe) {
  probe.moved_bytes = true;
  if (policy_.proved.empty() || !probe.gpu || !supervisor_.ending(*probe.proof)->finished) return release(probe);
  catch_up();
  const GpuTrial& trial = trials_.gpu(probe.gpu->pci);
  if (!trial.cuda.context || trial.fatal_error) return release(probe);
  probe.stage = Probe::Stage::running_libraries;
}

void Prover::run_libraries(Probe& probe) {
  if (!node_with_libraries_) return;
  if (!probe.libraries) {
    catch_up();
    const LibraryTask task{.node = *node_with_libraries_,
                           .gpu = *probe.gpu,
                           .instance = probe.instance,
                           .nics = plan_.usable,
                           .job = job_for(probe, {})};
    probe.libraries.emplace(supervisor_, recording_, task, policy_.proved);
  }
  probe.libraries->advance();
  if (!probe.libraries->done()) return;
  if (probe.libraries->abandoned()) probe.lock->mark_orphaned();
  release(probe);
}

// A worker that did not die keeps its part of the lock, and the next run must know since when.
void Prover::release(Probe& probe) {
  for (const Worker worker : {probe.survey, probe.proof}) {
    if (worker && probe.lock && supervisor_.ending(*worker)->abandoned) probe.lock->mark_orphaned();
  }
  probe.stage = Probe::Stage::done;
}

// Returns false where no further twin is to be tried.
bool Prover::start_next_control() {
  if (controls_tried_.size() == most_controls || supervisor_.time_left() <= Seconds(0)) return false;
  catch_up();
  const Nic* twin = missing_control(plan_, trials_, controls_tried_);
  if (!twin) return false;
  controls_tried_.push_back(twin);
  Job job = proof_job({});
  job.decides_verdict = false;
  control_ = supervisor_.start(std::move(job));
  supervisor_.reply(*control_, Assignment{.default_nics = {twin->name}}.line());
  return true;
}

Job Prover::job_for(const Probe& probe, std::function<void(Channel&)> body) const {
  return {.body = std::move(body),
          .user = user_,
          .lock = probe.lock ? probe.lock->for_workers() : -1,
          .gpu = probe.gpu ? probe.gpu->pci : ""};
}

Job Prover::proof_job(const Probe& probe) const {
  const ProofSetup setup{.node = node_,
                         .gpu = probe.gpu,
                         .instance = probe.instance,
                         .longest_wait = std::min(longest_transfer, supervisor_.share_of_timeout(0.2)),
                         .time_transfers = policy_.bandwidth};
  return job_for(probe, [setup](Channel& channel) { run_proof(channel, setup); });
}

void Prover::catch_up() {
  if (caught_up_) return;
  trials_ = read_trials(recording_);
  plan_ = make_plan(node_, trials_, policy_);
  caught_up_ = true;
}

}  // namespace gdr
