#include "commands/job/report.hpp"

#include <ctime>

#include "base/numbers.hpp"
#include "base/phrases.hpp"
#include "base/timestamps.hpp"

namespace gdr {
namespace {

bool lacks_gdr(JobAnswer answer) { return answer == JobAnswer::no || answer == JobAnswer::partly; }

void sort_and_answer_hosts(SeenJob& seen) {
  std::ranges::stable_sort(seen.gpus, [](const JobGpu& left, const JobGpu& right) {
    if (left.host != right.host) return natural_less(left.host, right.host);
    return std::tie(left.index, left.pci) < std::tie(right.index, right.pci);
  });
  std::map<std::string, std::vector<JobAnswer>> by_host;
  for (const JobGpu& gpu : seen.gpus) by_host[gpu.host].push_back(gpu.uses_gdr);
  for (const JobHost& host : seen.hosts) {
    std::vector<JobAnswer>& answers = by_host[host.name];
    if (answers.empty() || combined(answers) == JobAnswer::not_needed) answers = {host.uses_gdr};
  }
  seen.hosts.clear();
  for (const auto& [name, answers] : by_host) seen.hosts.push_back({name, combined(answers)});
  std::ranges::sort(seen.hosts, natural_less, &JobHost::name);
}

std::size_t count_of(const std::vector<JobGpu>& gpus, JobAnswer answer) {
  return static_cast<std::size_t>(std::ranges::count(gpus, answer, &JobGpu::uses_gdr));
}

// "GDR on 15 of 16 GPUs". Empty where no GPU is known to need GDR.
std::string share_with_gdr(const std::vector<JobGpu>& gpus) {
  const std::size_t whole = count_of(gpus, JobAnswer::yes);
  const std::size_t in_part = count_of(gpus, JobAnswer::partly);
  const std::size_t all = whole + in_part + count_of(gpus, JobAnswer::no);
  if (all == 0) return "";
  if (whole == 0 && in_part > 0) return say("GDR only in part on {} of {}", in_part, counted(all, "GPU"));
  return say("GDR on {} of {}", whole, counted(all, "GPU"));
}

// "not gpu001 GPU 1 +2". None where no GPU stands out.
Strings exceptions_among(const std::vector<JobGpu>& gpus) {
  const auto first = std::ranges::find_if(gpus, lacks_gdr, &JobGpu::uses_gdr);
  if (first == gpus.end() || count_of(gpus, JobAnswer::yes) == 0) return {};
  const std::size_t others = count_of(gpus, JobAnswer::no) + count_of(gpus, JobAnswer::partly) - 1;
  const std::string lead = first->uses_gdr == JobAnswer::no ? "not" : "in part";
  const std::string more = others > 0 ? say(" +{}", others) : "";
  if (first->host.empty()) return {say("{} {}{}", lead, first->label(), more)};
  return {say("{} {} {}{}", lead, first->host, first->label(), more), say("{} {}{}", lead, first->host, more)};
}

std::optional<Finding> front_end_warning(const std::vector<JobGpu>& gpus) {
  std::set<Subject> nics;
  Strings names;
  Finding finding{.code = Code::front_end_nic, .status = Status::warn, .scope = Scope::process};
  for (const JobGpu& gpu : gpus) {
    for (const JobNic& nic : gpu.nics) {
      if (!nic.is_front_end) continue;
      nics.emplace(nic.name, gpu.host);
      if (has(names, nic.name)) continue;
      names.push_back(nic.name);
      finding.evidence.push_back({nic.name, nic.gigabits ? say("{:g} Gb/s", *nic.gigabits) : "not a rail"});
    }
  }
  if (nics.empty()) return std::nullopt;
  finding.subjects = {nics.begin(), nics.end()};
  finding.message = say("The job sends through {}, although the node has faster NICs for jobs.", some_of(names));
  return finding;
}

Finding unexplained_lack(const SeenJob& seen) {
  Finding finding{.code = Code::job_without_gdr,
                  .status = Status::fail,
                  .scope = Scope::process,
                  .message = "The job does not use GDR for all its data, and nothing that was seen says why.",
                  .evidence = {{"the job", "its data does not go straight from GPU to NIC"}},
                  .fix = {.steps = {"# Run this in the job's own container, with its settings:", "gdr-doctor"}}};
  for (const JobGpu& gpu : seen.gpus) {
    if (lacks_gdr(gpu.uses_gdr)) finding.subjects.push_back(gpu.subject());
  }
  return finding;
}

Case case_of(SeenJob& seen, JobAnswer answer) {
  const std::string share = share_with_gdr(seen.gpus);
  Case found{.findings = std::move(seen.findings),
             .supported = verdict_for(answer) == Verdict::ready ? Verdict::ready : Verdict::unknown,
             .pass_name = name_of(answer),
             .achievement = share.empty() ? "the job talks to no other host" : share,
             .caveats = seen.caveats,
             .exceptions = exceptions_among(seen.gpus),
             .name_subjects = [](const Finding& /*finding*/) { return Strings(); }};
  found.gap.message = "Nothing that was seen shows whether the job uses GDR.";
  if (const auto warning = front_end_warning(seen.gpus)) found.findings.push_back(*warning);
  if (!lacks_gdr(answer)) return found;
  if (std::ranges::count(found.findings, Status::fail, &Finding::status) == 0)
    found.findings.push_back(unexplained_lack(seen));
  for (Finding& finding : found.findings) {
    if (finding.status == Status::fail && !share.empty()) finding.headline = share;
  }
  return found;
}

// A host has the job's root cause, unless only another failure names it.
void find_causes_of_hosts(JobReport& report) {
  const Finding* root = report.ruling.root_cause();
  std::map<std::string, Code> named;
  for (const Finding& finding : report.ruling.findings) {
    if (finding.status != Status::fail) continue;
    for (const Subject& subject : finding.subjects) {
      if (&finding == root || !named.contains(subject.host)) named[subject.host] = finding.code;
    }
  }
  for (JobHost& host : report.seen.hosts) {
    if (const auto own = named.find(host.name); own != named.end()) {
      host.root_cause = own->second;
    } else if (verdict_for(host.uses_gdr) != Verdict::ready) {
      host.root_cause = root ? root->code : Code::not_observed;
    }
  }
}

}  // namespace

JobAnswer combined(const std::vector<JobAnswer>& parts) {
  using enum JobAnswer;
  if (has(parts, partly) || (has(parts, yes) && has(parts, no))) return partly;
  if (has(parts, no)) return no;
  if (parts.empty() || has(parts, unknown)) return unknown;
  return has(parts, yes) ? yes : not_needed;
}

Verdict verdict_for(JobAnswer answer) {
  if (answer == JobAnswer::unknown) return Verdict::unknown;
  return lacks_gdr(answer) ? Verdict::not_ready : Verdict::ready;
}

std::string JobGpu::label() const {
  if (index) return say("GPU {}", *index);
  return pci.empty() ? "a GPU" : "GPU " + pci;
}

Finding job_not_observed(std::string message, std::string headline, Strings steps) {
  return {.code = Code::not_observed,
          .status = Status::unknown,
          .scope = Scope::process,
          .message = std::move(message),
          .fix = {.steps = std::move(steps)},
          .headline = std::move(headline)};
}

bool user_can_fix(const Finding& finding) {
  const auto needs_root = [](const std::string& step) { return !is_comment(step) && contains(step, "sudo "); };
  return finding.scope == Scope::process && !finding.fix.reboot && std::ranges::none_of(finding.fix.steps, needs_root);
}

JobReport judge_job(SeenJob seen, const Policy& policy) {
  sort_and_answer_hosts(seen);
  JobAnswer answer = combined(collect(seen.hosts, [](const JobHost& host) { return host.uses_gdr; }));
  Ruling ruling = judge(case_of(seen, answer), policy);
  for (Finding& finding : ruling.findings) {
    if (finding.check.empty()) finding.check = job_check;
  }
  if (ruling.verdict == Verdict::unknown && !lacks_gdr(answer)) answer = JobAnswer::unknown;
  JobReport report{.seen = std::move(seen),
                   .time = format_time(std::time(nullptr)),
                   .uses_gdr = answer,
                   .ruling = std::move(ruling)};
  find_causes_of_hosts(report);
  return report;
}

}  // namespace gdr
