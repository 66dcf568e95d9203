#pragma once

#include "core/pages/finding_text.hpp"

// What the text report says. text.cpp lays it out.
namespace gdr {

struct Outline {
  // One line of the overview.
  struct Row {
    Status status = Status::skip;
    std::string name;
    std::string text;
    std::string label;  // in place of the status: a library's NO is no warning, since --fail-on does not count it
  };
  // What was tried between one GPU and one NIC.
  struct Trial {
    std::string pair;
    std::string text;
  };
  struct Timing {
    std::string pair;
    Bandwidth rates;
  };

  Strings heading;  // host, time and versions
  std::vector<Row> rows;
  std::vector<Trial> trials;
  std::string failed_calls;
  std::vector<Timing> timings;
  std::vector<FindingBlock> findings;  // the root cause last, next to the verdict
  Verdict verdict = Verdict::unknown;
  std::string conclusion;
};

Outline brief_outline(const Report& report);
// For -v: every check, every finding with all its evidence, and what a vendor would ask first.
Outline full_outline(const Report& report);

// A row for each area, and one more for each different alarm in it.
std::vector<Outline::Row> area_rows(const Report& report);
// How a status reads beside the verdict: what could not be seen, and leaves a pass standing, is only a note.
Status shown_status(const Report& report, Status status);
// The library whose answer this check reports, or null.
const Consumer* library_of(const Report& report, const Check& check);
// The row that gives a library's answer. It is "ok" only if all that it says is yes, and never a note if it says no.
Outline::Row library_row(const Report& report, const Consumer& library, const std::string& name,
                         const std::string& text);

}  // namespace gdr
