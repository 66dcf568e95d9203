#include "commands/fleet/saved_report.hpp"
#include "commands/job/report.hpp"

namespace gdr {
namespace {

using ReportsByHost = std::map<std::string, SavedJson>;

SavedJson report_of_host(const SavedJson& job, const SavedJson& host) {
  const auto answer = from_name<JobAnswer>(text_of(host, "uses_gdr"));
  if (!answer) throw std::invalid_argument("has no valid uses_gdr");
  const Verdict verdict = verdict_for(*answer);
  const bool has_own_cause = host.contains("root_cause");
  return {{"schema", "gdr-doctor.report/1"},
          {"time", member(job, "time")},
          {"host", member(host, "host")},
          {"verdict", name_of(verdict)},
          {"root_cause", verdict == Verdict::ready ? SavedJson() : member(has_own_cause ? host : job, "root_cause")},
          {"summary", member(job, "summary")},
          {"job", {{"uses_gdr", name_of(*answer)}}}};
}

void add_job_gpu(ReportsByHost& reports, const SavedJson& gpu) {
  const auto report = reports.find(text_of(gpu, "host"));
  const std::string answer = text_of(gpu, "uses_gdr");
  if (report == reports.end() || !is_one_of(answer, {"yes", "partly", "no"})) return;
  const std::string pci = text_of(gpu, "pci");
  const std::string name = pci.empty() ? "GPU " + text_of(gpu, "index") : pci;
  report->second["job"]["gpus"].push_back(name);
  if (answer != "yes") report->second["job"]["without_gdr"].push_back(name);
}

// A subject is HOST or HOST/DEVICE; where the job has one host, it may be a device alone.
void add_job_finding(ReportsByHost& reports, const SavedJson& finding) {
  std::map<std::string, Strings> devices_by_host;
  if (reports.size() == 1) devices_by_host[reports.begin()->first];
  for (const std::string& subject : texts_of(member(finding, "subjects"))) {
    const auto [host, device] = cut(subject, '/');
    if (!host.empty() && reports.contains(std::string(host))) {
      Strings& devices = devices_by_host[std::string(host)];
      if (!device.empty()) devices.emplace_back(device);
    } else if (reports.size() == 1) {
      devices_by_host.begin()->second.push_back(subject);
    }
  }
  for (const auto& [host, devices] : devices_by_host) {
    reports.at(host)["findings"].push_back({{"code", member(finding, "code")},
                                            {"status", member(finding, "status")},
                                            {"fix", member(finding, "fix")},
                                            {"subjects", devices}});
  }
}

}  // namespace

std::vector<SavedJson> reports_of_hosts(const SavedJson& job) {
  if (text_of(job, "schema") != job_schema) throw std::invalid_argument("has a later format; update gdr-doctor");
  ReportsByHost reports;
  for (const SavedJson& host : member(job, "hosts")) reports[text_of(host, "host")] = report_of_host(job, host);
  // A quiet log names no host.
  if (reports.empty()) reports[""] = report_of_host(job, job);
  for (const SavedJson& gpu : member(job, "gpus")) add_job_gpu(reports, gpu);
  for (const SavedJson& finding : member(job, "findings")) add_job_finding(reports, finding);
  return collect(reports, [](const auto& entry) { return entry.second; });
}

}  // namespace gdr
