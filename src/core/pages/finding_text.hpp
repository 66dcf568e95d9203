#pragma once

#include "core/pages/page.hpp"

namespace gdr {

// A finding as a page shows it.
struct FindingBlock {
  std::string heading;  // "Root cause (proven): port-down"
  Tone tone = Tone::plain;
  std::string message;
  std::string subjects;  // empty where the message names them all
  std::vector<Evidence> evidence;
  std::optional<Fix> fix;
};

void print_finding(Page& page, const FindingBlock& block);

// The steps stand below their heading, and the alternative is all comments, so that the whole can be pasted and takes
// only one way out.
void print_fix(Page& page, const Fix& fix, std::string_view heading = "Fix");

}  // namespace gdr
