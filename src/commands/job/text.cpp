// The page about a job: a row for each GPU, the findings by who can fix them, and the answer last.
#include "base/errno_names.hpp"
#include "base/hosts.hpp"
#include "base/phrases.hpp"
#include "checks/job/causes.hpp"
#include "commands/job/report.hpp"
#include "core/pages/page.hpp"

namespace gdr {
namespace {

constexpr std::size_t most_rows_shown = 16;

Strings cells_of(const JobGpu& gpu) {
  constexpr std::size_t most_nics = 2;
  Strings names =
      collect(gpu.nics, [](const JobNic& nic) { return nic.name + (nic.is_front_end ? " (front end)" : ""); });
  if (names.size() > most_nics) names = {say("{} +{}", names[0], names.size() - 1)};
  Strings rates;
  for (const JobNic& nic : gpu.nics) {
    if (nic.gigabits) add_once(rates, say("{:g}", *nic.gigabits));
  }
  Strings cells{gpu.host,
                gpu.index ? std::to_string(*gpu.index) : gpu.pci,
                join(names, ", "),
                join(rates, ", "),
                join(gpu.routes, ", "),
                std::string(name_of(gpu.uses_gdr))};
  std::ranges::replace(cells, std::string(), std::string("-"));
  return cells;
}

void print_columns(Page& page, const std::vector<Strings>& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const Strings& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const Strings& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column)
      line += row[column] + std::string(widths[column] - row[column].size() + 2, ' ');
    page.line(trim(line), &row == &rows.front() ? Tone::strong : Tone::plain);
  }
}

// Of a large job, the GPUs that need attention come first.
void print_gpus(Page& page, std::vector<JobGpu> gpus, const Style& style) {
  if (gpus.empty()) return;
  const std::size_t all = gpus.size();
  if (all > most_rows_shown && !style.verbose) {
    std::ranges::stable_partition(gpus, [](const JobGpu& gpu) {
      return verdict_for(gpu.uses_gdr) != Verdict::ready || std::ranges::any_of(gpu.nics, &JobNic::is_front_end);
    });
    gpus.resize(most_rows_shown);
  }
  std::vector<Strings> rows{{"Host", "GPU", "NIC", "Gb/s", "Route", "GDR"}};
  append(rows, collect(gpus, cells_of));
  print_columns(page, rows);
  if (gpus.size() < all) page.line(say("and {} more; -v shows all", all - gpus.size()));
}

void print_libraries(Page& page, const std::vector<JobProcess>& processes) {
  std::set<std::string> libraries;
  for (const JobProcess& process : processes) libraries.insert(process.libraries.begin(), process.libraries.end());
  if (!libraries.empty()) page.paragraph("Libraries: ", some_of({libraries.begin(), libraries.end()}, most_rows_shown));
}

// "ibv_reg_dmabuf_mr by libnccl.so.2 on mlx5_0, memory of GPU 0000:1b:00.0, 20 times"
std::string call_in_words(const JobCall& call) {
  std::string text = say("{} by {}", call.name, checks::caller_of(call));
  if (!call.nic.empty()) text += " on " + call.nic;
  if (call.registers_gpu_memory()) {
    text += ", memory of GPU " + call.gpu;
  } else if (call.purpose == JobCall::Purpose::register_memory) {
    text += say(", {} memory", name_of(call.memory));
  }
  if (call.gid_index) text += say(", GID index {}", *call.gid_index);
  if (call.count > 1) text += say(", {} times", call.count);
  return call.failed() ? say("{}: {}", text, errno_text(call.error)) : text;
}

// "mlx5_0 with 4 connections and 6 regions of 24 MiB; the NIC moves 310.2 Gb/s"
std::string open_nic_in_words(const OpenNic& nic) {
  if (!nic.connections || !nic.regions) return nic.name + " is open";
  std::string text = say("{} with {} and {} of {}", nic.name, counted(*nic.connections, "connection"),
                         counted(*nic.regions, "region"), size_text(nic.registered_bytes));
  return nic.gigabits ? say("{}; the NIC moves {:.1f} Gb/s", text, *nic.gigabits) : text;
}

// The NICs that each process has open and, with -v, its calls.
void print_processes(Page& page, const std::vector<JobProcess>& processes, const Style& style) {
  for (const JobProcess& process : processes) {
    const std::string label = say("pid {}: ", process.pid);
    for (const OpenNic& nic : process.open_nics) {
      const bool is_only_open = nic.connections == 0 && nic.regions == 0;
      if (style.verbose || !is_only_open) page.paragraph(label, open_nic_in_words(nic));
    }
    if (!style.verbose) continue;
    for (const JobCall& call : process.calls) page.paragraph(label, call_in_words(call));
  }
}

// "gpu[001-002]: mlx5_0, mlx5_1", for each set of hosts with the same devices.
std::string places_of(const Subjects& subjects, const Style& style) {
  std::map<std::string, Strings> devices_by_host;
  for (const Subject& subject : subjects) {
    Strings& devices = devices_by_host[subject.host];
    if (!subject.device.empty()) devices.push_back(subject.device);
  }
  std::map<Strings, Strings> hosts_by_devices;
  for (auto& [host, devices] : devices_by_host) {
    std::ranges::sort(devices);
    hosts_by_devices[devices].push_back(host);
  }
  Strings places;
  for (const auto& [devices, hosts] : hosts_by_devices) {
    const std::string folded = hosts == Strings{""} ? "" : fold_hosts(hosts);
    places.push_back(say("{}{}{}", folded, folded.empty() || devices.empty() ? "" : ": ", some_of(devices)));
  }
  if (style.verbose || places.size() <= most_rows_shown) return join(places, "; ");
  places.resize(most_rows_shown);
  return join(places, "; ") + "; -v shows the rest";
}

void print_job_finding(Page& page, const JobReport& report, const Finding& finding, const Style& style) {
  FindingBlock block = plain_block(report.ruling, finding, places_of(finding.subjects, style));
  if (finding.status == Status::info) block.fix.reset();
  print_finding(page, block);
}

void print_job_findings(Page& page, const JobReport& report, const Style& style) {
  const std::vector<Finding>& findings = report.ruling.findings;
  for (const Finding& finding : findings) {
    if (finding.status == Status::info) print_job_finding(page, report, finding, style);
  }
  for (const bool by_user : {true, false}) {
    const auto belongs = [&](const Finding& finding) {
      return finding.status != Status::info && user_can_fix(finding) == by_user;
    };
    if (std::ranges::none_of(findings, belongs)) continue;
    page.gap();
    page.line(by_user ? "For the job's user" : "For the node's admin", Tone::strong);
    for (const Finding& finding : findings) {
      if (belongs(finding)) print_job_finding(page, report, finding, style);
    }
  }
}

}  // namespace

std::string job_text(const JobReport& report, const Style& style) {
  Page page(style);
  print_gpus(page, report.seen.gpus, style);
  print_libraries(page, report.seen.processes);
  print_processes(page, report.seen.processes, style);
  print_job_findings(page, report, style);
  page.gap();
  const std::string_view summary = report.ruling.summary;
  page.line(upper(replace_all(std::string(name_of(report.uses_gdr)), "-", " ")), tone_of(verdict_for(report.uses_gdr)),
            say("  {}", report.ruling.root_cause() ? summary : trim(cut(summary, ':').second)));
  return page.text();
}

std::string job_line(const JobReport& report, const Style& /*style*/) { return report.ruling.summary + "\n"; }

}  // namespace gdr
