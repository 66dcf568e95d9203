// What the real NCCL did under --prove nccl.
//
// Its choice of network and of GDR counts, and so does a refused registration. Two ranks on one port have not been
// tried on a real NIC, so a failure to connect or to transfer gives `unknown` and is held against nothing.
#include "base/fields.hpp"
#include "checks/libraries/measurement.hpp"
#include "checks/libraries/nccl/log.hpp"
#include "checks/libraries/nccl/nccl.hpp"
#include "gdr/check.hpp"
#include "gdr/log_rule.hpp"

namespace gdr::checks {
namespace {

struct NcclRank {
  LibraryAttempt attempt;
  NcclLog log;
};

struct NcclTrial {
  std::array<NcclRank, 2> ranks;
  std::optional<LibraryInterruption> interruption;
};

// Empty where NCCL was not started on this GPU.
std::optional<NcclTrial> read_nccl_trial(const LibraryTrials& recorded, const Gpu& gpu) {
  NcclTrial trial;
  const auto interruption = recorded.find("nccl-interruption", gpu.pci);
  if (interruption) trial.interruption = decode<LibraryInterruption>(*interruption);
  bool started = interruption.has_value();
  for (std::size_t rank = 0; rank < trial.ranks.size(); ++rank) {
    const auto attempt = recorded.find(nccl::attempt_step(rank), gpu.pci);
    const auto log = recorded.find(nccl::log_step(rank), gpu.pci);
    trial.ranks.at(rank) = {decode<LibraryAttempt>(attempt.value_or("")), decode<NcclLog>(log.value_or(""))};
    started = started || attempt || log;
  }
  return started ? std::optional(trial) : std::nullopt;
}

// The rank that says most: one that failed, else one that got as far as choosing.
const NcclRank& telling_rank(const NcclTrial& trial) {
  const auto weight = [](const NcclRank& rank) {
    return std::tuple(rank.attempt.wrong_bytes > 0, rank.log.registration_refused, rank.attempt.failure.failed(),
                      !rank.log.first_error.empty(), rank.log.sends_by_gdr.has_value(), !rank.log.network.empty());
  };
  return *std::ranges::max_element(trial.ranks, {}, weight);
}

bool both_compared(const NcclTrial& trial) {
  return std::ranges::all_of(trial.ranks, [](const NcclRank& rank) { return rank.attempt.compared; });
}

bool ran_to_its_end(const NcclTrial& trial) { return both_compared(trial) && !trial.interruption; }

// NCCL's first error, and what it usually means.
std::string explained_error(const NcclLog& log) {
  const auto message = recognise("NCCL WARN " + log.first_error);
  const bool has_cause = message && !message->meaning.causes.empty();
  const std::string cause =
      has_cause ? say(" (likeliest cause: {})", name_of(message->meaning.causes.likeliest())) : "";
  return say("\"{}\"{}", log.first_error, cause);
}

std::string what_stopped_it(const NcclTrial& trial) {
  const NcclRank& rank = telling_rank(trial);
  if (trial.interruption && trial.interruption->crashed) return say("it crashed in {}", trial.interruption->call);
  if (!rank.log.first_error.empty()) return say("it said {}", explained_error(rank.log));
  if (rank.attempt.failure.failed())
    return say("{} failed with {}", rank.attempt.failure.call, rank.attempt.failure.text());
  return say("{} did not finish in time", trial.interruption ? trial.interruption->call : "the transfer");
}

std::string why_nccl_was_not_started(const Facts& facts, const Gpu& gpu) {
  const bool was_unsafe = facts.node.library(soname::nccl).known() && nccl_would_join_a_job(facts.node);
  return was_unsafe ? "an nccl.conf sets NCCL_COMM_ID, so it would call a running job"
                    : why_not_started(facts, "nccl", gpu);
}

std::string why_nccl_did_not_choose(const NcclTrial& trial) {
  const LibraryAttempt& attempt = telling_rank(trial).attempt;
  const bool refused_second = !attempt.has_context && attempt.failure.code == cuda_result::device_unavailable;
  if (refused_second) return "the GPU is in exclusive compute mode, and two ranks need two processes";
  return ran_to_its_end(trial) ? "its log does not say which way the bytes took" : what_stopped_it(trial);
}

// One GPU's run, beside what was predicted for it.
class NcclRunJudge {
 public:
  NcclRunJudge(const Facts& facts, const Gpu& gpu, const NcclTrial& trial, const GdrUse& predicted)
      : facts_(facts), gpu_(gpu), trial_(trial), log_(telling_rank(trial).log), predicted_(predicted) {}

  bool has_a_result() const {
    const bool made_a_choice = on_sockets() || log_.found_no_network || log_.sends_by_gdr || log_.receives_by_gdr;
    return made_a_choice || has_wrong_bytes();
  }

  GdrUse judge(const NcclSettings& settings) {
    if (has_wrong_bytes()) return wrong_bytes();
    if (const auto deed = what_it_did_without_gdr()) return without_gdr(UsesGdr::no, *deed);
    if (log_.sends_by_gdr == false) return without_gdr(UsesGdr::partly, "NCCL used GDR only to receive");
    if (!ran_to_its_end(trial_)) return unfinished();
    const GdrUse yes{UsesGdr::yes, say("NCCL moved GPU memory through {} with GDR", device())};
    // Each rank had one GPU, and a job has several.
    return nccl_sends_need_nvlink(facts_, settings, gpu_).value_or(yes);
  }

  LibraryRun describe(UsesGdr uses_gdr) const {
    const std::string error = both_compared(trial_) ? "" : log_.first_error;
    return {.gpu = gpu_.pci, .uses_gdr = uses_gdr, .network = log_.network, .nic = log_.device, .error = error};
  }
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  bool has_wrong_bytes() const { return telling_rank(trial_).attempt.wrong_bytes > 0; }
  bool on_sockets() const { return lower(log_.network) == "socket"; }
  std::string device() const { return log_.device.empty() ? "its NIC" : log_.device; }

  std::optional<std::string> what_it_did_without_gdr() const {
    if (log_.found_no_network) return say("NCCL found no network, and said {}", explained_error(log_));
    if (on_sockets()) return both_compared(trial_) ? "NCCL sent the data over TCP sockets" : "NCCL chose TCP sockets";
    if (log_.registration_refused) return say("NCCL could not register memory, and said {}", explained_error(log_));
    if (log_.receives_by_gdr.value_or(log_.sends_by_gdr == true)) return std::nullopt;
    const char* lack = log_.device_has_gdr == false ? ", and found no route from it to GPU memory" : " without GDR";
    return say("NCCL chose {}{}", device(), lack);
  }

  // The settings and commands that bear on what it did.
  Strings steps_to_try() const {
    if (log_.found_no_network || on_sockets()) {
      return {"# NCCL found no RDMA NIC that it may use. See what limits it, and which ports are active:",
              "env | grep -E '^NCCL_(NET|IB_DISABLE|IB_HCA)'", "ibv_devinfo"};
    }
    if (log_.registration_refused) {
      return {"# Try the other route, and then plain allocations:", held_back("export NCCL_DMABUF_ENABLE=0"),
              held_back("export NCCL_CUMEM_ENABLE=0")};
    }
    if (log_.device_has_gdr == false) {
      return {"# NCCL saw neither dma-buf nor peer memory on that NIC. Give it one of them:",
              held_back("export NCCL_DMABUF_ENABLE=1"), held_back("sudo modprobe nvidia-peermem")};
    }
    if (log_.receives_by_gdr == true) return {"export NCCL_NET_GDR_READ=1"};
    return {"# NCCL takes that NIC to be too far from the GPU. See the distances, and then try a wider limit:",
            "gdr-doctor topo", held_back("export NCCL_NET_GDR_LEVEL=SYS")};
  }

  GdrUse without_gdr(UsesGdr uses_gdr, const std::string& deed) {
    const GdrUse seen{.uses_gdr = uses_gdr, .reason = deed, .way_round = steps_to_try()};
    return seen_without_gdr(facts_, seen, predicted_, finding(Code::job_without_gdr, Status::warn, ""), findings_);
  }

  GdrUse wrong_bytes() {
    findings_.push_back(finding(Code::data_corrupt, Status::fail, "NCCL reported success, and delivered wrong bytes."));
    findings_.back().evidence.push_back({"wrong bytes", std::to_string(telling_rank(trial_).attempt.wrong_bytes)});
    return {UsesGdr::no, "NCCL delivered wrong bytes", {Code::data_corrupt}};
  }

  GdrUse unfinished() const {
    return seen_unfinished(say("NCCL chose GDR through {}, and then {}", device(), what_stopped_it(trial_)),
                           predicted_);
  }

  Finding finding(Code code, Status status, const std::string& message) const {
    Finding result{.code = code, .status = status, .subjects = {gpu_.pci}, .message = message};
    result.evidence = {{soname::nccl, facts_.node.library(soname::nccl).value_or("")}};
    if (!log_.network.empty()) result.evidence.push_back({"NCCL's network", log_.network});
    if (!log_.first_error.empty()) result.evidence.push_back({"NCCL's first error", log_.first_error});
    const auto known = recognise("NCCL WARN " + log_.first_error);
    if (known && !known->meaning.hint.empty()) result.message += say(" {}", known->meaning.hint);
    return result;
  }

  const Facts& facts_;
  const Gpu& gpu_;
  const NcclTrial& trial_;
  const NcclLog& log_;
  const GdrUse& predicted_;
  std::vector<Finding> findings_;
};

}  // namespace

Consumer measure_nccl(const Facts& facts, const NcclSettings& settings, const std::vector<GdrUse>& predictions) {
  return measure(facts, "NCCL", predictions, [&](const Gpu& gpu, const GdrUse& predicted) -> RunResult {
    const auto trial = read_nccl_trial(facts.trials.libraries, gpu);
    if (!trial) return {.obstacle = why_nccl_was_not_started(facts, gpu)};
    NcclRunJudge judge(facts, gpu, *trial, predicted);
    if (!judge.has_a_result()) return {.obstacle = why_nccl_did_not_choose(*trial)};
    GdrUse use = judge.judge(settings);
    const LibraryRun run = judge.describe(use.uses_gdr);
    if (use.uses_gdr == UsesGdr::yes) use = with_other_nccl_nics(facts, settings, gpu, run.nic, use);
    return {.use = use, .run = run, .findings = judge.findings()};
  });
}

const Check jobs_nccl_run{
    .id = "jobs.nccl-run",
    .area = "nccl",
    .title = "The real NCCL used GDR",
    .needs = {"driver.loaded"},
    .codes = {Code::job_without_gdr, Code::data_corrupt},
    .run = [](const Facts& facts, CheckResult& out) { report_runs(facts, "nccl", out); },
};

}  // namespace gdr::checks
