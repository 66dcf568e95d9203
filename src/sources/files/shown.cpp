#include "sources/files/shown.hpp"

#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "os/input_texts.hpp"

namespace gdr::files {

int Stated::hex() const { return static_cast<int>(parse_integer(value, 16).value_or(0) & 0xffffff); }

void Shown::identify(Stated& known, const Stated& stated, std::string_view what, std::string_view subject) {
  if (known && known.value != stated.value) contradiction(known, stated, trim(say("{} {}", what, subject)));
  fill(known, stated);
}

void Shown::update(Stated& known, const Stated& stated, std::string_view what, std::string_view subject) {
  if (known.origin == stated.origin && known.value != stated.value) known = stated;
  identify(known, stated, what, subject);
}

void Shown::contradiction(const Stated& first, const Stated& second, std::string_view what) {
  constexpr std::size_t most = 3;
  if (contradictions.size() >= most) return;
  contradictions.push_back(
      say("{} and {} differ on {} ({:.60} and {:.60})", first.place, second.place, what, first.value, second.value));
}

void Shown::note(const std::string& text) {
  constexpr std::size_t most = 100;
  if (notes.size() < most) add_once(notes, text);
  if (notes.size() == most) notes.emplace_back("Further notes are left out.");
}

void refuse_entries(const Line& line) {
  throw OverLimit(
      say("{}: lists more than the limit of {} devices, modules or files", line.place(), limits::ticket_entries));
}

}  // namespace gdr::files
