#pragma once

#include "checks/links/tested_link.hpp"

// The steps of judgement, in the order in which they run. Each adds its findings.
namespace gdr::fabric {

// What the hosts' own checks found.
void judge_hosts(Judgement& judgement);
void judge_attendance(Judgement& judgement);
// Sets the status of each link, and names the ends and causes of those that fail.
void judge_links(Judgement& judgement);
void judge_mtus(Judgement& judgement);
void judge_rates(Judgement& judgement, const Policy& policy);
// The rails that were never proven. It is asked only where no other finding stands in the way.
void judge_coverage(Judgement& judgement);

// Adds a finding, unless it has no place.
void add_finding(Judgement& judgement, const char* check, Finding finding, const std::set<Place>& places);
// Keeps the first few, each once.
void add_evidence(Finding& finding, const Evidence& evidence);
std::vector<Link> working_links(const Judgement& judgement);
// "gpu[002,007] mlx5_3", once for each NIC.
Strings folded_places(const Run& run, const std::vector<Place>& places);
std::string summarise(const Judgement& judgement, const Policy& policy);

}  // namespace gdr::fabric
