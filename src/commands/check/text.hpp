#pragma once

#include "core/pages/page.hpp"

// The parts of the text report.
namespace gdr {

// A row for each area; with -v, for each check.
void print_rows(Page& page, const Report& report, bool verbose);
// The root cause comes last, next to the verdict. With -v, notes and all evidence are printed too.
void print_findings(Page& page, const Report& report, bool verbose);
// How a status reads beside the verdict: what could not be seen, and leaves a pass standing, is only a note.
Status shown_status(const Report& report, Status status);

}  // namespace gdr
