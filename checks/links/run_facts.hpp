#pragma once

#include "checks/links/tested_link.hpp"
#include "gdr/check.hpp"

namespace gdr::fabric {

// What a host sent over all its rails at once.
struct HostLoad {
  Rank rank = 0;
  std::int64_t megabits = 0;
  std::vector<std::pair<std::size_t, std::int32_t>> rails;  // the index of each, and its share

  void add(const LinkEnd& end) {
    rank = end.rank;
    megabits += end.megabits;
    rails.emplace_back(end.rail, end.megabits);
  }
};

// What the checks between hosts look at. Each may use what the earlier ones filled in.
class RunFacts {
 public:
  RunFacts(Run recorded, Policy wanted);
  // It cannot be copied, since its links point into its run.
  RunFacts(RunFacts&&) noexcept = default;
  RunFacts& operator=(RunFacts&&) noexcept = default;

  // Adds a finding that has subjects, with those in the order of their ranks and each once. HOSTS in its headline
  // stands for them.
  void add(Finding finding);

  Subject subject(Rank rank, const std::string& device = "") const { return {device, run.names[rank]}; }
  Rank rank_of(const Subject& subject) const { return ranks_.at(subject.host); }
  // For each host that a finding names: the rails that it names, or else the host as a whole.
  Subjects ends_of(const Finding& finding) const;
  std::vector<const HostRecord*> known_hosts() const;
  bool is_missing(Rank rank) const { return std::ranges::binary_search(missing, rank, {}, &Absence::rank); }
  void sort_by_rank(Subjects& subjects) const;

  Run run;
  Policy policy;
  std::vector<Absence> missing;
  std::vector<TestedLink> links;  // those whose two rails are known
  EndSet working_ends;            // those with a link that works
  std::vector<HostLoad> loads;
  bool all_proven = false;  // every host took part to the end, and every rail has a link that works
  std::vector<Finding> findings;

 private:
  std::map<std::string, Rank> ranks_;  // by name
};

// Keeps the first few, each once.
void add_evidence(Finding& finding, const Evidence& evidence);
// "gpu002 mlx5_3", or "gpu002" for the host as a whole.
inline std::string end_name(const Subject& end) { return std::string(trim(end.host + " " + end.device)); }
// Adds the subject, and what it showed as evidence.
void add_subject(Finding& finding, const Subject& end, const std::string& shown);
// "gpu[002,007] mlx5_3", once for each group of hosts.
Strings folded_subjects(const Subjects& subjects);
// "gpu[002,007]"
std::string folded_hosts(const Subjects& subjects);

}  // namespace gdr::fabric
