#pragma once

#include "commands/fabric/protocol/setup.hpp"
#include "core/pages/render.hpp"

// The judgement of a `fabric` run, and its reports.
namespace gdr::fabric {

// A rail of a host; or the host as a whole, where the NIC is empty.
struct Place {
  Rank rank = 0;
  std::string nic;

  auto operator<=>(const Place&) const = default;
};

// A finding, and where it applies. Its subjects say the same as text.
struct PlacedFinding {
  Finding finding;
  std::vector<Place> places;
};

enum class LinkStatus { works, fails, untested };
constexpr auto names_of(LinkStatus /*unused*/) {
  return std::to_array<std::string_view>({"works", "fails", "untested"});
}

struct JudgedLink {
  std::size_t index = 0;  // into the run's links
  LinkStatus status = LinkStatus::works;
  bool slow = false;
};

struct Judgement {
  Run run;
  std::vector<JudgedLink> links;
  std::vector<PlacedFinding> findings;
  std::vector<Place> suspects;  // the places of the findings that fail
  std::vector<Absence> missing;
  Verdict verdict = Verdict::unknown;
  std::optional<std::size_t> root_index;
  std::string summary;
  int exit_status = 0;

  const Finding* root_cause() const { return root_index ? &findings.at(*root_index).finding : nullptr; }
};

// From the host's own check: which rails it can test, with which GPUs and settings, and why it cannot test the others.
// It points into the report.
HostSetup set_up_host(const Report& own_check, Rank rank, const Wishes& wishes);

Judgement judge(Run run, const Policy& policy);

std::string fabric_text(const Judgement& judgement, const Style& style);
std::string fabric_json(const Judgement& judgement, const Style& style);
std::string fabric_line(const Judgement& judgement, const Style& style);

inline constexpr std::array fabric_formats{Format<Judgement>{"text", fabric_text},
                                           Format<Judgement>{"json", fabric_json},
                                           Format<Judgement>{"line", fabric_line}};

}  // namespace gdr::fabric
