#include "report/page.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/base/quoting.hpp"

namespace gdr {

void Page::line(std::string_view lead, Tone tone, std::string_view rest) {
  constexpr std::array escapes{"", "32", "33", "1;31", "2", "1"};
  const bool painted = colour_ && tone != Tone::plain;
  text_ +=
      painted ? say("\x1b[{}m{}\x1b[0m", escapes.at(static_cast<std::size_t>(tone)), printable(lead)) : printable(lead);
  text_ += printable(rest);
  while (text_.ends_with(' ')) text_.pop_back();
  text_ += '\n';
}

void Page::paragraph(std::string_view lead, std::string_view text, Tone tone) {
  std::string margin(lead);
  const Strings lines = wrap(printable(text), width - std::min(lead.size(), width / 2));
  if (lines.empty()) line(margin, tone);
  for (const std::string& part : lines) {
    line(margin, tone, part);
    margin.assign(lead.size(), ' ');
    tone = Tone::plain;
  }
}

void Page::steps(std::string_view lead, const Strings& steps) {
  std::string margin(lead), comment;
  const auto put = [&](const std::string& text) {
    line(margin, Tone::plain, text);
    margin.assign(lead.size(), ' ');
  };
  const auto put_comment = [&] {
    for (const std::string& part : wrap(printable(comment), width - lead.size() - 2)) put("# " + part);
    comment.clear();
  };
  for (const std::string& step : steps) {
    if (step.starts_with('#')) {
      comment += step.substr(1);
    } else {
      put_comment();
      put(step);
    }
  }
  put_comment();
}

void Page::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

Tone tone_of(Verdict verdict) {
  return verdict == Verdict::not_ready ? Tone::bad : verdict == Verdict::unknown ? Tone::caution : Tone::good;
}

}  // namespace gdr
