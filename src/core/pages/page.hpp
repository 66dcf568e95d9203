#pragma once

#include "core/pages/render.hpp"

namespace gdr {

enum class Tone { plain, good, caution, bad, faint, strong };

// Text for a terminal. All that is written passes through printable(), so outside text stays text.
class Page {
 public:
  static constexpr std::size_t width = 80;

  explicit Page(const Style& style) : colour_(style.colour) {}

  // One line that is never wrapped. The tone is the lead's.
  void line(std::string_view lead, Tone tone = Tone::plain, std::string_view rest = "");
  // Wrapped text behind a lead, indented as far as the lead is long.
  void paragraph(std::string_view lead, std::string_view text, Tone tone = Tone::plain);
  // An item of a list, whose further lines are indented a little more.
  void item(std::string_view margin, std::string_view text);
  // The steps of a fix. Prose behind "# " is wrapped. A command never is, whether bare or held back.
  void steps(std::string_view lead, const Strings& steps);
  // An empty line, unless there is one already.
  void gap();
  const std::string& text() const { return text_; }

 private:
  bool colour_;
  std::string text_;
};

Tone tone_of(Verdict verdict);
Tone tone_of(Status status);
// For text between double quotes, in Graphviz's and Prometheus' files.
std::string escaped_for_quotes(std::string_view text);
// "NOT READY"
std::string verdict_label(Verdict verdict);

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
