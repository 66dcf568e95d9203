#pragma once

#include "core/pages/page.hpp"

namespace gdr {

// A finding as a page shows it.
struct FindingBlock {
  std::string heading;  // "Root cause (proven): port-down"
  Tone tone = Tone::plain;
  std::string message;
  std::string subjects;  // empty where the message names them all
  std::vector<Location> locations;
  std::vector<Evidence> evidence;
  std::optional<Fix> fix;
};

// With its status and code for a heading, and with its fix.
FindingBlock plain_block(const Ruling& ruling, const Finding& finding, std::string subjects);

void print_finding(Page& page, const FindingBlock& block);

// The steps stand below their heading, and the alternative is all comments, so that the whole can be pasted and takes
// only one way out.
void print_fix(Page& page, const Fix& fix, std::string_view heading = "Fix");

}  // namespace gdr
