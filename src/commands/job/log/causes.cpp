#include "commands/job/log/log.hpp"

#include "commands/explain/explain.hpp"

namespace gdr {
namespace {

// The first notice of the process whose likeliest cause is one of these.
const Match* notice_about(const ProcessLog& process, std::initializer_list<Code> codes) {
  const auto found =
      std::ranges::find_if(process.notices, [&](const auto& notice) { return has(codes, notice->candidates[0]); });
  return found == process.notices.end() ? nullptr : found->get();
}

// The setting that the process logged and that leads to this path. The variable is the first word of the notice.
std::optional<Finding> setting_behind(const ProcessLog& process, DataPath path) {
  for (const auto& notice : process.notices) {
    if (notice->candidates != std::vector{Code::env_disables_gdr}) continue;
    const std::string variable = upper(cut(notice->first.quote, ' ').first);
    if (contains(variable, "GDR") == (path == DataPath::tcp)) continue;
    Finding finding = finding_of(*notice);
    finding.message = say("The job's {} turns {} off.", variable, path == DataPath::tcp ? "RDMA" : "GDR");
    finding.fix.steps = {"# Take it out of the job's script, its pod or image, and any nccl.conf.",
                         "unset " + variable};
    return finding;
  }
  return std::nullopt;
}

Finding finding_without_notice(Code code, const std::string& message, const GpuLink& link) {
  const std::string through = link.nic.empty() ? "" : " through " + link.nic;
  const char* path = link.connection.path == DataPath::tcp ? "over TCP" : "without GDR";
  return {
      .code = code,
      .scope = code == Code::job_without_gdr ? Scope::process : Scope::node,
      .message = message,
      .evidence = {{"the log", say("a connection{} {}", through, path)}},
      .fix = {.steps = {"# To learn why, run this on such a host, in the job's own container and with its settings:",
                        link.connection.is_planned ? "gdr-doctor" : "gdr-doctor --prove nccl"}}};
}

// The NIC can do GDR, by the library's word or with another GPU. What is left is the way between the two.
bool is_too_far(const HostInLog& host, const GpuLink& link) {
  const LoggedNic* nic = link.process->facts.nic_of(link.connection);
  const auto uses_it_with_gdr = [&](const GpuInLog& gpu) {
    return std::ranges::any_of(gpu.links,
                               [&](const GpuLink& other) { return other.nic == link.nic && other.has_gdr(); });
  };
  const bool nic_is_able = nic && nic->has_gdr == true;
  const bool names_distance = notice_about(*link.process, {Code::topology_far}) != nullptr;
  return names_distance || nic_is_able || (!link.nic.empty() && std::ranges::any_of(host.gpus, uses_it_with_gdr));
}

Finding too_far(const GpuLink& link) {
  Finding finding = finding_without_notice(Code::topology_far,
                                           "The job pairs a GPU with a NIC that its library finds too far away for "
                                           "GDR, so the data goes through host memory.",
                                           link);
  finding.confidence = Confidence::suspected;
  finding.fix.steps = {"# See whether the GPU has a nearer NIC that is down, or that the job's settings leave out:",
                       "gdr-doctor topo", "gdr-doctor"};
  return finding;
}

Finding cause_of(const HostInLog& host, const GpuLink& link) {
  using enum Code;
  const ProcessLog& process = *link.process;
  if (const auto setting = setting_behind(process, link.connection.path)) return *setting;
  if (link.connection.path == DataPath::tcp) {
    const Match* notice = notice_about(process, {verbs_library_missing});
    if (!notice) notice = notice_about(process, {uverbs_node_missing});
    if (!notice)
      return finding_without_notice(job_without_gdr, "The job sends over TCP, and its log does not say why.", link);
    Finding finding = finding_of(*notice);
    finding.message = "The job sends over TCP, since it found no RDMA NIC that it can use." + other_causes(*notice);
    return finding;
  }
  const LoggedNic* nic = process.facts.nic_of(link.connection);
  const bool nic_is_unable = nic && nic->has_gdr == false;
  if (!nic_is_unable && is_too_far(host, link)) return too_far(link);
  const Match* notice =
      notice_about(process, {peermem_not_loaded, peermem_api_missing, driver_proprietary, nic_unsupported});
  if (notice) return finding_of(*notice);
  return finding_without_notice(job_without_gdr,
                                "The job's data goes through host memory, and its log does not say why.", link);
}

Finding copied_sends_note() {
  return {
      .code = Code::job_without_gdr,
      .scope = Scope::process,
      .message =
          "NCCL copies what these GPUs send through host memory. It does so by design where "
          "NCCL_NET_GDR_READ is 0, and on some GPUs that have no NVLink.",
      .evidence = {{"the log", "sends without GDR"}},
      .fix = {.steps = {"# Nothing needs to change. NCCL_NET_GDR_READ=1 sends with GDR too, which can be slower."}}};
}

}  // namespace

std::vector<Finding> causes_in_log(const std::vector<HostInLog>& hosts) {
  std::vector<Finding> findings;
  const auto add = [&](Finding finding, Status status, const JobGpu& gpu) {
    const Subject subject = gpu.subject();
    auto known = std::ranges::find(findings, finding.message, &Finding::message);
    if (known == findings.end()) {
      finding.status = status;
      finding.subjects.clear();
      finding.check = job_check;
      known = findings.insert(known, finding);
    }
    if (known->subjects.empty() || known->subjects.back() != subject) known->subjects.push_back(subject);
  };
  for (const HostInLog& host : hosts) {
    for (const GpuInLog& gpu : host.gpus) {
      const bool has_fault = gpu.failed || std::ranges::any_of(gpu.links, &GpuLink::lacks_gdr);
      for (const GpuLink& link : gpu.links) {
        if (link.lacks_gdr()) add(cause_of(host, link), Status::fail, gpu.row);
        if (link.is_copied_by_design && !has_fault) add(copied_sends_note(), Status::info, gpu.row);
      }
    }
  }
  // The cause that touches the most GPUs is the root cause, and one that says nothing only for want of another.
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    return std::pair(finding.code != Code::job_without_gdr, finding.subjects.size());
  });
  return findings;
}

}  // namespace gdr
