#include "checks/links/run_facts.hpp"

#include "base/hosts.hpp"
#include "base/numbers.hpp"
#include "base/phrases.hpp"

namespace gdr::fabric {
namespace {

Strings hosts_of(const Subjects& subjects) {
  std::set<std::string> hosts;
  for (const Subject& subject : subjects) hosts.insert(subject.host);
  return {hosts.begin(), hosts.end()};
}

// The last line says where the fault is, as exactly as fits behind the code.
std::string headline_for(const Finding& finding, const Subjects& ends) {
  const std::string pattern = finding.headline.empty() ? "HOSTS" : finding.headline;
  for (const std::string& names : {join(folded_subjects(ends), ", "), folded_hosts(ends)}) {
    std::string headline = replace_all(pattern, "HOSTS", names);
    if (say("{}: {}", name_of(finding.code), headline).size() <= longest_summary) return headline;
  }
  return replace_all(pattern, "HOSTS", counted(hosts_of(ends).size(), "host"));
}

}  // namespace

RunFacts::RunFacts(Run recorded, Policy wanted) : run(std::move(recorded)), policy(std::move(wanted)) {
  for (const std::string& name : run.names) ranks_.emplace(name, ranks_.size());
  const auto is_known = [&](const LinkEnd& end) {
    const std::optional<HostRecord>& host = run.records.hosts()[end.rank];
    return host && end.rail < host->rails.size();
  };
  links.reserve(run.records.links().size());
  for (const LinkRecord& link : run.records.links()) {
    if (is_known(link.from) && is_known(link.to)) links.emplace_back(run, link);
  }
}

void RunFacts::add(Finding finding) {
  if (finding.subjects.empty()) return;
  sort_by_rank(finding.subjects);
  finding.headline = headline_for(finding, ends_of(finding));
  finding.headline_names_subjects = true;
  findings.push_back(std::move(finding));
}

void RunFacts::sort_by_rank(Subjects& subjects) const {
  std::set<std::pair<Rank, std::string>> sorted;
  for (const Subject& named : subjects) sorted.emplace(rank_of(named), named.device);
  subjects.clear();
  for (const auto& [rank, device] : sorted) subjects.push_back(subject(rank, device));
}

Subjects RunFacts::ends_of(const Finding& finding) const {
  std::map<Rank, Strings> rails_by_host;
  for (const Subject& named : finding.subjects) {
    const Rank rank = rank_of(named);
    const std::optional<HostRecord>& host = run.records.hosts()[rank];
    Strings& rails = rails_by_host[rank];
    if (host && std::ranges::count(host->rails, named.device, &RailRecord::nic) > 0) rails.push_back(named.device);
  }
  Subjects ends;
  for (const auto& [rank, rails] : rails_by_host) {
    if (rails.empty()) ends.push_back(subject(rank));
    for (const std::string& nic : rails) ends.push_back(subject(rank, nic));
  }
  return ends;
}

std::vector<const HostRecord*> RunFacts::known_hosts() const {
  std::vector<const HostRecord*> hosts;
  for (const std::optional<HostRecord>& host : run.records.hosts()) {
    if (host) hosts.push_back(&*host);
  }
  return hosts;
}

void add_evidence(Finding& finding, const Evidence& evidence) {
  constexpr std::size_t most_evidence = 6;
  if (finding.evidence.size() < most_evidence && !evidence.value.empty()) add_once(finding.evidence, evidence);
}

void add_subject(Finding& finding, const Subject& end, const std::string& shown) {
  finding.subjects.push_back(end);
  add_evidence(finding, {end_name(end), shown});
}

Strings folded_subjects(const Subjects& subjects) {
  std::map<std::string, Strings, decltype(&natural_less)> hosts_by_device(natural_less);
  for (const Subject& subject : subjects) hosts_by_device[subject.device].push_back(subject.host);
  std::map<Strings, Strings> devices_by_hosts;
  for (const auto& [device, hosts] : hosts_by_device) devices_by_hosts[hosts].push_back(device);
  return collect(devices_by_hosts, [](const auto& group) {
    return std::string(trim(say("{} {}", fold_hosts(group.first), trim(join(group.second, " ")))));
  });
}

std::string folded_hosts(const Subjects& subjects) { return fold_hosts(hosts_of(subjects)); }

}  // namespace gdr::fabric
