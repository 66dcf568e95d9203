#include "commands/check/json.hpp"

#include "checks/links/tested_link.hpp"

namespace gdr::fabric {
namespace {

Json place_json(const Run& run, const Place& place) {
  return {{"rank", place.rank}, {"host", run.names[place.rank]}, {"nic", or_null(place.nic)}};
}

Json places_json(const Run& run, const std::vector<Place>& places) {
  Json list = Json::array();
  for (const Place& place : places) list.push_back(place_json(run, place));
  return list;
}

Json link_end_json(const Run& run, const Link& link, Side side) {
  Json end = place_json(run, link.place(side));
  end["gpu"] = link.record().gpu_memory ? or_null(link.rail(side).gpu) : Json();
  end["mtu"] = link.port(side).mtu != 0 ? Json(link.port(side).mtu) : Json();
  if (const std::int32_t megabits = link.record().end(side).megabits; megabits > 0)
    end["sent_gbps"] = megabits / 1000.0;
  return end;
}

Json failure_json(const Link& link) {
  const Failure& failure = *link.record().failure;
  const Trouble& trouble = failure.trouble;
  Json json{{"step", name_of(failure.step)},
            {"seen_by", name_of(failure.side)},
            {"kind", name_of(trouble.kind)},
            {"detail", link.failure_text()}};
  if (failure.step > Step::connect) {
    json["sender"] = name_of(failure.transfer.sender);
    json["memory"] = failure.transfer.gpu_memory ? "gpu" : "host";
    json["size"] = failure.transfer.large ? "large" : "small";
  }
  if (!trouble.call.empty()) json["call"] = trouble.call;
  if (trouble.kind == Trouble::Kind::call && trouble.number > 0) json["errno"] = trouble.number;
  if (trouble.kind == Trouble::Kind::wrong_bytes) json["wrong_bytes"] = trouble.number;
  if (trouble.kind == Trouble::Kind::completion) {
    json["wc_status"] = trouble.number;
    json["vendor_err"] = trouble.vendor_error;
  }
  return json;
}

Json judged_link_json(const Run& run, const JudgedLink& judged) {
  const Link link = *Link::find(run, judged.index);
  const LinkRecord& record = link.record();
  Json json = Json::object();
  json["from"] = link_end_json(run, link, Side::from);
  json["to"] = link_end_json(run, link, Side::to);
  json["status"] = name_of(judged.status);
  json["memory"] = record.gpu_memory ? "gpu" : "host";
  json["round"] = record.round;
  json["cross_rail"] = record.cross_rail;
  if (record.failure) json["failure"] = failure_json(link);
  if (!record.failure && link.megabits() > 0) {
    json["gbps"] = link.megabits() / 1000.0;
    json["slow"] = judged.slow;
  }
  return json;
}

Json all_but_links(const Judgement& judgement) {
  const Run& run = judgement.run;
  const Finding* root = judgement.root_cause();
  Json json{{"schema", "gdr-doctor.fabric/1"},
            {"tool_version", tool_version()},
            {"time", run.time},
            {"rank", run.rank},
            {"host", run.names[run.rank]},
            {"covers", run.whole ? "run" : "host"},
            {"hosts", run.names.size()},
            {"memory", run.wishes.gpu_memory ? "gpu" : "host"},
            {"verdict", name_of(judgement.verdict)},
            {"root_cause", root ? Json(name_of(root->code)) : Json()},
            {"summary", judgement.summary}};
  json["findings"] = collect(judgement.findings, [&](const PlacedFinding& placed) {
    Json finding = finding_json(placed.finding);
    finding["ends"] = places_json(run, placed.places);
    return finding;
  });
  json["suspects"] = places_json(run, judgement.suspects);
  json["missing"] = collect(judgement.missing, [&](const Absence& absence) {
    return Json{{"rank", absence.rank},
                {"host", run.names[absence.rank]},
                {"reason", name_of(absence.reason)},
                {"detail", absence.detail}};
  });
  return json;
}

}  // namespace

// The links are written one by one: as one tree, those of thousands of hosts would take hundreds of megabytes.
std::string fabric_json(const Judgement& judgement, const Style& style) {
  std::string text = dump(all_but_links(judgement), style.pretty);
  text.resize(text.find_last_not_of(" \n", text.rfind('}') - 1) + 1);
  text += style.pretty ? ",\n  \"links\": [" : ",\"links\":[";
  for (const JudgedLink& judged : judgement.links) {
    if (&judged != judgement.links.data()) text += ',';
    if (style.pretty) text += "\n    ";
    text += trim(dump(judged_link_json(judgement.run, judged), /*pretty=*/false));
  }
  return text + (style.pretty ? "\n  ]\n}\n" : "]}\n");
}

}  // namespace gdr::fabric
