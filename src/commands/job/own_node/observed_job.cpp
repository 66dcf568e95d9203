#include "commands/job/own_node/own_node.hpp"

#include <cerrno>

#include "base/fields.hpp"
#include "checks/libraries/setting_excerpts.hpp"
#include "core/report.hpp"

namespace gdr {
namespace {

using Vantage = ObservedJob::Vantage;
using Processes = std::vector<const ObservedProcess*>;

bool uses_rdma(const ObservedProcess* process) {
  return Conduct(*process).shows_anything() || !process->open_nics.empty();
}

bool has_calls_by_nccl(const ObservedProcess* process) {
  return std::ranges::any_of(process->calls, &JobCall::is_by_nccl);
}

// Such a rank connects only for MPI's own messages, while NCCL sends its data through another GPU.
bool leaves_gpu_data_to_nccl(const ObservedProcess* process) {
  const Conduct conduct(*process);
  return has(process->libraries, "nccl") && !has_calls_by_nccl(process) && conduct.gpu_registrations.empty() &&
         conduct.faults.empty();
}

// A launcher, a data loader or a rank that sends through another's GPU does not count while others use the network.
Processes deciding_processes(const ObservedJob& job) {
  Processes chosen;
  for (const ObservedProcess& process : job.processes) {
    if (process.why_unwatched.empty() || !process.calls.empty()) chosen.push_back(&process);
  }
  const auto prefer = [&](auto test) {
    const bool any_passes = std::ranges::any_of(chosen, test);
    if (any_passes) chosen = filter(chosen, test);
    return any_passes;
  };
  prefer([](const ObservedProcess* process) { return process->has_gpu(); });
  if (std::ranges::any_of(chosen, has_calls_by_nccl)) std::erase_if(chosen, leaves_gpu_data_to_nccl);
  if (prefer(uses_rdma)) return chosen;
  // A launcher may load the same libraries as its ranks.
  prefer([](const ObservedProcess* process) { return is_rank(process->environment); });
  return chosen;
}

Node as_seen_by(Node node, const ObservedProcess& process) {
  node.settings.environment = Fields(excerpt_environment(process.environment.entries)).all();
  node.process = process.limits;
  // Root may have read the node for another user's process.
  for (Nic& nic : node.nics) {
    if (process.limits.uid != 0 && nic.node.root_only()) nic.node.refusal = EACCES;
  }
  for (auto& [soname, file] : node.libraries) {
    const auto loaded = process.library_files.find(std::string(cut(soname, '.').first));
    if (loaded != process.library_files.end()) file = loaded->second;
  }
  return node;
}

Strings gpus_of(const ObservedProcess& process, const Conduct& conduct, const Node& node) {
  Strings gpus = conduct.gpus();
  // CUDA may open a GPU that CUDA_VISIBLE_DEVICES hides, so only a single one is sure to be in use.
  for (const Gpu& gpu : node.gpus) {
    if (process.gpu_nodes == Strings{gpu.node.path}) gpus.push_back(gpu.pci);
  }
  return gpus;
}

JobNic job_nic_of(const Facts& facts, const std::string& name) {
  const auto nic = std::ranges::find(facts.node.nics, name, &Nic::name);
  if (nic == facts.node.nics.end() || !nic->best_port()) return {.name = name};
  return {.name = name, .gigabits = nic->best_port()->gigabits, .is_front_end = checks::is_front_end(facts.plan, *nic)};
}

// Processes that share a GPU share its row.
void add_row(SeenJob& seen, const Facts& facts, const GpuAnswer& answer, int pid) {
  auto row = std::ranges::find(seen.gpus, answer.pci, &JobGpu::pci);
  if (row == seen.gpus.end() || answer.pci.empty())
    row =
        seen.gpus.insert(seen.gpus.end(), {.host = seen.hosts[0].name, .pci = answer.pci, .uses_gdr = answer.uses_gdr});
  row->uses_gdr = combined({row->uses_gdr, answer.uses_gdr});
  row->pids.push_back(pid);
  const auto gpu = std::ranges::find(facts.plan.indexed_gpus, answer.pci, &Gpu::pci);
  if (gpu != facts.plan.indexed_gpus.end()) row->index = static_cast<int>(gpu - facts.plan.indexed_gpus.begin());
  for (const std::string& route : answer.routes) add_once(row->routes, route);
  for (const std::string& nic : answer.nics) {
    if (std::ranges::count(row->nics, nic, &JobNic::name) == 0) row->nics.push_back(job_nic_of(facts, nic));
  }
}

JobProcess listed_process(const ObservedProcess& process, const std::string& host) {
  JobProcess listed{.host = host, .pid = process.pid, .calls = process.calls, .open_nics = process.open_nics};
  for (const JobCall& call : process.calls) {
    if (!call.library.empty()) add_once(listed.libraries, call.library);
  }
  if (listed.libraries.empty()) listed.libraries = collect(process.libraries, upper);
  return listed;
}

Finding not_watched(const std::string& message, const std::string& headline, Vantage vantage) {
  const Strings from_outside{"# Run this as the job's user, with the id of its launcher or of one of its ranks."};
  const Strings watched{
      "# Put gdr-doctor job -- right before the program: after srun, mpirun, sudo or env -i, and inside its container.",
      "# Or run the job with NCCL_DEBUG=INFO or UCX_PROTO_INFO=y, and give its output to gdr-doctor job --log."};
  return job_not_observed(message, headline, vantage == Vantage::from_outside ? from_outside : watched);
}

Finding nothing_seen(const ObservedJob& job) {
  const char* headline = "no process was seen to use a GPU or RDMA";
  if (job.vantage == Vantage::from_outside)
    return not_watched("Neither the process nor its children have a GPU or an RDMA NIC open.", headline, job.vantage);
  if (!job.why_unwatched.empty()) {
    return not_watched(say("The command could not be watched: {}.", job.why_unwatched),
                       "the command could not be watched", job.vantage);
  }
  return not_watched(
      "No watched process loaded CUDA or libibverbs. A program is not watched if it is static or setuid, or is started "
      "with a cleared environment, in another container or on another host.",
      headline, job.vantage);
}

Finding unseen_process(const ObservedProcess& process, Vantage vantage) {
  Finding finding = not_watched(say("A process of the job could not be followed: {}.", process.why_unwatched),
                                "a process of the job could not be followed", vantage);
  finding.subjects = {say("pid {}", process.pid)};
  return finding;
}

}  // namespace

SeenJob judge_on_node(const ObservedJob& job, const Node& node, const std::string& host) {
  SeenJob seen{.source = job.vantage == Vantage::from_outside ? "pid" : "watched", .hosts = {{.name = host}}};
  CheckResult found;
  std::vector<JobAnswer> answers;
  for (const ObservedProcess* process : deciding_processes(job)) {
    const Conduct conduct(*process);
    const Report report =
        diagnose(as_seen_by(node, *process), trials_of(conduct, *process), {.gpus = gpus_of(*process, conduct, node)});
    const Finding* fault = report.verdict == Verdict::not_ready ? report.root_cause() : nullptr;
    const ProcessAnswer answer =
        answer_for_process(*process, conduct, {*report.facts, report.findings, fault}, job.vantage);
    answers.push_back(answer.uses_gdr);
    for (const GpuAnswer& gpu : answer.gpus) add_row(seen, *report.facts, gpu, process->pid);
    for (const Finding& finding : answer.findings) found.add(finding);
    seen.processes.push_back(listed_process(*process, host));
  }
  if (job.processes.empty()) found.add(nothing_seen(job));
  for (const ObservedProcess& process : job.processes) {
    if (!process.why_unwatched.empty()) found.add(unseen_process(process, job.vantage));
  }
  seen.hosts[0].uses_gdr = combined(answers);
  seen.findings = std::move(found.findings);
  if (job.vantage == Vantage::watched_so_far) seen.caveats = {"so far"};
  return seen;
}

}  // namespace gdr
