#include "commands/check/json.hpp"

#include "commands/fabric/fabric.hpp"

namespace gdr::fabric {
namespace {

Json end_json(const RunFacts& facts, const Subject& end) {
  return {{"rank", facts.rank_of(end)}, {"host", end.host}, {"nic", or_null(end.device)}};
}

Json ends_json(const RunFacts& facts, const Subjects& ends) {
  return collect(ends, [&](const Subject& end) { return end_json(facts, end); });
}

Json link_end_json(const RunFacts& facts, const TestedLink& link, LinkSide side) {
  Json end = end_json(facts, link.subject(side));
  end["gpu"] = link.record().gpu_memory ? or_null(link.rail(side).gpu) : Json();
  end["mtu"] = link.port(side).mtu != 0 ? Json(link.port(side).mtu) : Json();
  if (link.end(side).megabits > 0) end["sent_gbps"] = gigabits(link.end(side).megabits);
  for (const auto& [name, rise] : link.end(side).rises) end["counters_rose"][name] = rise;
  const PortView& port = link.port(side);
  for (const auto& [name, value] : {std::pair("pfc", &port.pfc), {"ecn", &port.ecn}, {"trust", &port.trust}}) {
    if (!value->empty()) end[name] = *value;
  }
  return end;
}

const char* kind_of(const Failure& failure) {
  if (failure.interruption) return failure.hung() ? "hang" : "crash";
  if (failure.attempt.wrong_bytes > 0) return "wrong-bytes";
  if (failure.attempt.stalled) return "no-completion";
  return failure.attempt.wc_status ? "completion" : "call";
}

Json failure_json(const TestedLink& link) {
  const Failure& failure = *link.record().failure;
  const Attempt& attempt = failure.attempt;
  Json json{{"step", name_of(failure.step)},
            {"seen_by", name_of(failure.side)},
            {"kind", kind_of(failure)},
            {"detail", link.failure_text()}};
  if (failure.step > LinkStep::connect) {
    json["sender"] = name_of(failure.transfer.sender);
    json["memory"] = failure.transfer.gpu_memory ? "gpu" : "host";
    json["size"] = failure.transfer.large ? "large" : "small";
  }
  const std::string& call = failure.interruption ? failure.interruption->call : attempt.result.call;
  if (!call.empty()) json["call"] = call;
  if (failure.error_number() > 0) json["errno"] = failure.error_number();
  if (attempt.wrong_bytes > 0) {
    json["wrong_bytes"] = attempt.wrong_bytes;
  } else if (attempt.wc_status) {
    json["wc_status"] = *attempt.wc_status;
    json["vendor_err"] = attempt.vendor_error.value_or(0);
  }
  return json;
}

Json judged_link_json(const RunFacts& facts, const TestedLink& link) {
  const LinkRecord& record = link.record();
  Json json = Json::object();
  json["from"] = link_end_json(facts, link, LinkSide::from);
  json["to"] = link_end_json(facts, link, LinkSide::to);
  json["status"] = name_of(link.status);
  json["memory"] = record.gpu_memory ? "gpu" : "host";
  json["round"] = record.round;
  json["cross_rail"] = record.cross_rail;
  if (record.failure) json["failure"] = failure_json(link);
  if (!record.failure && link.megabits() > 0) {
    json["gbps"] = gigabits(link.megabits());
    json["slow"] = link.slow;
  }
  return json;
}

Json load_json(const Run& run, const HostLoad& load) {
  const auto rail_json = [&](const auto& rail) {
    return Json{{"nic", run.records.hosts()[load.rank]->rails[rail.first].nic}, {"gbps", gigabits(rail.second)}};
  };
  return {{"rank", load.rank},
          {"host", run.names[load.rank]},
          {"gbps", gigabits(load.megabits)},
          {"gigabytes_per_second", gigabits(load.megabits) / 8},
          {"rails", collect(load.rails, rail_json)}};
}

Json all_but_links(const RunReport& report) {
  const Run& run = report.facts.run;
  const Finding* root = report.root_cause();
  Json json{{"schema", "gdr-doctor.fabric/1"},
            {"tool_version", tool_version()},
            {"time", run.time},
            {"rank", run.rank},
            {"host", run.names[run.rank]},
            {"covers", run.whole ? "run" : "host"},
            {"hosts", run.names.size()},
            {"memory", run.wishes.gpu_memory ? "gpu" : "host"},
            {"verdict", name_of(report.verdict)},
            {"root_cause", root ? Json(name_of(root->code)) : Json()},
            {"summary", report.summary}};
  json["findings"] = collect(report.findings, [&](const Finding& finding) {
    Json entry = finding_json(finding);
    entry["ends"] = ends_json(report.facts, report.facts.ends_of(finding));
    return entry;
  });
  json["suspects"] = ends_json(report.facts, report.suspects());
  // A host that was left out cannot tell who else was missing.
  const auto is_known = [&](const Absence& absence) { return !run.left_out || absence.is_unlike(); };
  json["missing"] = collect(filter(report.facts.missing, is_known), [&](const Absence& absence) {
    return Json{{"rank", absence.rank},
                {"host", run.names[absence.rank]},
                {"reason", name_of(absence.reason)},
                {"detail", absence.detail}};
  });
  if (!run.wishes.bandwidth) return json;
  json["load"] = {{"seconds", run.wishes.load_seconds},
                  {"hosts", collect(report.facts.loads, [&](const HostLoad& load) { return load_json(run, load); })}};
  return json;
}

}  // namespace

// The links are written one by one: as one tree, those of thousands of hosts would take hundreds of megabytes.
std::string fabric_json(const RunReport& report, const Style& style) {
  std::string text = dump(all_but_links(report), style.pretty);
  text.resize(text.find_last_not_of(" \n", text.rfind('}') - 1) + 1);
  text += style.pretty ? ",\n  \"links\": [" : ",\"links\":[";
  for (const TestedLink& link : report.facts.links) {
    if (&link != report.facts.links.data()) text += ',';
    if (style.pretty) text += "\n    ";
    text += trim(dump(judged_link_json(report.facts, link), /*pretty=*/false));
  }
  return text + (style.pretty ? "\n  ]\n}\n" : "]}\n");
}

}  // namespace gdr::fabric
