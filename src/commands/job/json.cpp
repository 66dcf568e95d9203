#include "commands/check/json.hpp"
#include "commands/job/report.hpp"

namespace gdr {
namespace {

Json job_finding_json(const Finding& finding) {
  Json item = finding_json(finding);
  item["fix"]["by"] = user_can_fix(finding) ? "user" : "admin";
  return item;
}

Json job_host_json(const JobHost& host) {
  return {{"host", or_null(host.name)}, {"uses_gdr", name_of(host.uses_gdr)}, {"root_cause", or_null(host.root_cause)}};
}

Json job_nic_json(const JobNic& nic) {
  return {{"name", nic.name}, {"rate_gbps", or_null(nic.gigabits)}, {"front_end", nic.is_front_end}};
}

Json job_gpu_json(const JobGpu& gpu) {
  return {{"host", or_null(gpu.host)},
          {"index", or_null(gpu.index)},
          {"pci", or_null(gpu.pci)},
          {"uses_gdr", name_of(gpu.uses_gdr)},
          {"nics", collect(gpu.nics, job_nic_json)},
          {"routes", gpu.routes},
          {"pids", gpu.pids}};
}

Json job_call_json(const JobCall& call) {
  const bool has_route = call.registers_gpu_memory();
  return {{"call", call.name},
          {"library", or_null(call.library)},
          {"memory", call.memory == JobCall::Memory::none ? Json() : Json(name_of(call.memory))},
          {"gpu", or_null(call.gpu)},
          {"nic", or_null(call.nic)},
          {"route", has_route ? Json(name_of(call.route)) : Json()},
          {"gid_index", or_null(call.gid_index)},
          {"errno", call.failed() ? Json(call.error) : Json()},
          {"count", call.count}};
}

Json open_nic_json(const OpenNic& nic) {
  return {{"name", nic.name},
          {"connections", or_null(nic.connections)},
          {"regions", or_null(nic.regions)},
          {"registered_bytes", nic.regions ? Json(nic.registered_bytes) : Json()},
          {"traffic_gbps", or_null(nic.gigabits)}};
}

Json job_process_json(const JobProcess& process) {
  return {{"host", or_null(process.host)},
          {"pid", process.pid},
          {"libraries", process.libraries},
          {"calls", collect(process.calls, job_call_json)},
          {"open_nics", collect(process.open_nics, open_nic_json)}};
}

}  // namespace

std::string job_json(const JobReport& report, const Style& style) {
  const Finding* root = report.ruling.root_cause();
  return dump({{"schema", job_schema},
               {"tool_version", tool_version()},
               {"time", report.time},
               {"source", report.seen.source},
               {"uses_gdr", name_of(report.uses_gdr)},
               {"root_cause", root ? Json(name_of(root->code)) : Json()},
               {"summary", report.ruling.summary},
               {"findings", collect(report.ruling.findings, job_finding_json)},
               {"hosts", collect(report.seen.hosts, job_host_json)},
               {"gpus", collect(report.seen.gpus, job_gpu_json)},
               {"processes", collect(report.seen.processes, job_process_json)}},
              style.pretty);
}

}  // namespace gdr
