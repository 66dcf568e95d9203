// What the real NCCL did under --prove nccl.
//
// Its choice of network and of GDR counts, and so does a refused registration. Two ranks on one port have not been
// tried on a real NIC, so a failure to connect or to transfer gives `unknown` and no finding.
#include "base/fields.hpp"
#include "checks/libraries/nccl/log.hpp"
#include "checks/libraries/nccl/nccl.hpp"
#include "gdr/check.hpp"
#include "gdr/log_rule.hpp"

namespace gdr::checks {
namespace {

struct NcclRank {
  bool started = false;
  LibraryAttempt attempt;
  NcclLog log;
};

std::vector<NcclRank> ranks_of(const SeenRun& run) {
  std::vector<NcclRank> ranks;
  for (std::size_t rank = 0; rank < nccl::rank_count; ++rank) {
    const auto attempt = run.recorded(nccl::attempt_step(rank));
    const auto log = run.recorded(nccl::log_step(rank));
    ranks.push_back({attempt || log, decode<LibraryAttempt>(attempt.value_or("")), decode<NcclLog>(log.value_or(""))});
  }
  return ranks;
}

// The rank that says most: one that failed, else one that got as far as choosing.
const NcclRank& telling_rank(const std::vector<NcclRank>& ranks) {
  const auto weight = [](const NcclRank& rank) {
    return std::tuple(rank.attempt.wrong_bytes > 0, rank.log.registration_refused, rank.attempt.failure.failed(),
                      !rank.log.first_error.empty(), rank.log.sends_by_gdr.has_value(), !rank.log.network.empty());
  };
  return *std::ranges::max_element(ranks, {}, weight);
}

// Quotes NCCL's first error, with what it usually means.
void note_first_error(const std::string& error, SeenRun& run) {
  run.evidence.push_back({"NCCL's first error", error});
  run.quoted_error = say("\"{}\"", error);
  const auto known = recognise("NCCL WARN " + error);
  if (!known) return;
  run.hint = known->meaning.hint;
  if (!known->meaning.causes.empty())
    run.quoted_error += say(" (likeliest cause: {})", name_of(known->meaning.causes.likeliest()));
}

bool ran_to_its_end(const SeenRun& run) { return run.attempt.compared && !run.interruption(); }
bool is_on_sockets(const NcclLog& log) { return lower(log.network) == "socket"; }
std::string device_in(const NcclLog& log) { return log.device.empty() ? "its NIC" : log.device; }

std::string why_nccl_did_not_choose(const SeenRun& run) {
  const bool refused_second = !run.attempt.has_context && run.attempt.failure.code == cuda_result::device_unavailable;
  if (refused_second) return "the GPU is in exclusive compute mode, and two ranks need two processes";
  return ran_to_its_end(run) ? "its log does not say which way the bytes took" : run.what_stopped_it();
}

std::optional<std::string> what_it_did_without_gdr(const SeenRun& run, const NcclLog& log) {
  const std::string said = run.quoted_error.empty() ? "\"\"" : run.quoted_error;
  if (log.found_no_network) return "NCCL found no network, and said " + said;
  if (is_on_sockets(log))
    return run.attempt.compared ? "NCCL sent the data over TCP sockets" : "NCCL chose TCP sockets";
  if (log.registration_refused) return "NCCL could not register memory, and said " + said;
  if (log.receives_by_gdr.value_or(log.sends_by_gdr == true)) return std::nullopt;
  const char* lack = log.device_has_gdr == false ? ", and found no route from it to GPU memory" : " without GDR";
  return say("NCCL chose {}{}", device_in(log), lack);
}

// The settings and commands that bear on what it did.
Strings steps_to_try(const NcclLog& log) {
  if (log.found_no_network || is_on_sockets(log)) {
    return {"# NCCL found no RDMA NIC that it may use. See what limits it, and which ports are active:",
            "env | grep -E '^NCCL_(NET|IB_DISABLE|IB_HCA)'", "ibv_devinfo"};
  }
  if (log.registration_refused) {
    return {"# Try the other route, and then plain allocations:", held_back("export NCCL_DMABUF_ENABLE=0"),
            held_back("export NCCL_CUMEM_ENABLE=0")};
  }
  if (log.device_has_gdr == false) {
    return {"# NCCL saw neither dma-buf nor peer memory on that NIC. Give it one of them:",
            held_back("export NCCL_DMABUF_ENABLE=1"), held_back("sudo modprobe nvidia-peermem")};
  }
  if (log.receives_by_gdr == true) return {"export NCCL_NET_GDR_READ=1"};
  return {"# NCCL takes that NIC to be too far from the GPU. See the distances, and then try a wider limit:",
          "gdr-doctor topo", held_back("export NCCL_NET_GDR_LEVEL=SYS")};
}

RunResult judge_nccl_choice(const SeenRun& run, const NcclLog& log) {
  if (run.attempt.wrong_bytes > 0) return run.wrong_bytes();
  const bool made_a_choice = is_on_sockets(log) || log.found_no_network || log.sends_by_gdr || log.receives_by_gdr;
  if (!made_a_choice) return {.obstacle = why_nccl_did_not_choose(run)};
  if (const auto deed = what_it_did_without_gdr(run, log))
    return run.without_gdr(UsesGdr::no, *deed, steps_to_try(log));
  if (log.sends_by_gdr == false)
    return run.without_gdr(UsesGdr::partly, "NCCL used GDR only to receive", steps_to_try(log));
  if (!ran_to_its_end(run)) return run.unfinished("GDR through " + device_in(log));
  const NcclSettings settings = nccl_settings(run.facts);
  // Each rank had one GPU, and a job has several.
  if (const auto half = nccl_sends_need_nvlink(run.facts, settings, run.gpu)) return run.with_answer(*half);
  RunResult result = run.with_answer({UsesGdr::yes, say("NCCL moved GPU memory through {} with GDR", device_in(log))});
  result.use = with_other_nccl_nics(run.facts, settings, run.gpu, log.device, result.use);
  return result;
}

}  // namespace

RunResult judge_nccl_run(SeenRun run) {
  const std::vector<NcclRank> ranks = ranks_of(run);
  if (!run.interruption() && std::ranges::none_of(ranks, &NcclRank::started)) {
    const bool was_unsafe = run.facts.node.library(soname::nccl).known() && nccl_would_join_a_job(run.facts.node);
    if (was_unsafe) return {.obstacle = "an nccl.conf sets NCCL_COMM_ID, so it would call a running job"};
    return run.not_started();
  }
  const NcclRank& telling = telling_rank(ranks);
  const NcclLog& log = telling.log;
  run.attempt = telling.attempt;
  run.attempt.compared = std::ranges::all_of(ranks, [](const NcclRank& rank) { return rank.attempt.compared; });
  run.summary = {.network = log.network, .nic = log.device, .error = run.attempt.compared ? "" : log.first_error};
  if (!log.network.empty()) run.evidence.push_back({"NCCL's network", log.network});
  if (!log.first_error.empty()) note_first_error(log.first_error, run);
  return judge_nccl_choice(run, log);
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
