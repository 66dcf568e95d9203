#pragma once

#include "gdr/finding.hpp"
#include "gdr/library.hpp"

// Whether the libraries that jobs bring will use GPUDirect RDMA here.
namespace gdr {

enum class UsesGdr { yes, partly, no, unknown };
constexpr auto names_of(UsesGdr /*unused*/) {
  return std::to_array<std::string_view>({"yes", "partly", "no", "unknown"});
}

// An answer follows from the library's rules, or from a run of the library itself.
enum class Basis { predicted, measured };
constexpr auto names_of(Basis /*unused*/) { return std::to_array<std::string_view>({"predicted", "measured"}); }

// What a library did on one GPU when it was run. What it did not say is empty.
struct LibraryRun {
  std::string gpu;  // PCI address
  UsesGdr uses_gdr = UsesGdr::unknown;
  std::string network;
  std::string nic;
  std::string error;  // its first, in its own words
  std::string protocol;
};

// A library's answer for one NIC or one GPU.
struct GdrUse {
  UsesGdr uses_gdr = UsesGdr::unknown;
  std::string reason;
  std::vector<Code> causes;       // the codes of the findings that explain `no` or `partly`, whoever reports them
  std::vector<Finding> findings;  // those that the library's own check is to report
  Strings nics;                   // its first choices
  Strings way_round;              // steps that get it GDR without a change to the node

  bool lacks_gdr() const { return uses_gdr == UsesGdr::no || uses_gdr == UsesGdr::partly; }
};

// The answer for one library on the whole node.
struct Consumer : GdrUse {
  bool wanted = true;  // false for an option that is neither set up nor asked for
  std::string plugin;  // the file of its network plugin, or "none"; empty where that does not apply

  // These are its descriptor's.
  std::string_view name;
  std::string_view title;
  std::string_view check;  // the id of the check that reports `findings`
  std::string version;     // empty where it is not installed, or did not say

  Basis basis = Basis::predicted;
  std::vector<LibraryRun> runs;
  std::vector<Finding> run_findings;
  std::string why_not_run;  // where it was to be run on some GPU, and could not be

  // Its line in the text report, such as "yes, by dma-buf".
  std::string summary() const;
  // A fault of the node leaves it no route. What was measured stands, and the fault explains it.
  void close(Code blocker);
};

// One answer for each library that gets one, in the order of the report. The pairs must have been assessed.
std::vector<Consumer> assess_libraries(const Facts& facts);

}  // namespace gdr
