#pragma once

#include "gdr/formats/render.hpp"

namespace gdr {

enum class Tone { plain, good, caution, bad, faint, strong };

// Text for a terminal. All that is written passes through printable(), so outside text stays text.
class Page {
 public:
  static constexpr std::size_t width = 80;

  explicit Page(const Style& style) : colour_(style.colour) {}

  // Not wrapped.
  void line(std::string_view lead, Tone tone = Tone::plain, std::string_view rest = "");
  // Wrapped, and indented as far as the lead is long.
  void paragraph(std::string_view lead, std::string_view text, Tone tone = Tone::plain);
  // Comments are wrapped; a command never is, so that it can be pasted.
  void steps(std::string_view lead, const Strings& steps);
  void gap();
  const std::string& text() const { return text_; }

 private:
  bool colour_;
  std::string text_;
};

Tone tone_of(Verdict verdict);

}  // namespace gdr
