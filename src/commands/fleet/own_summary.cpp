#include "base/numbers.hpp"
#include "base/quoting.hpp"
#include "commands/fleet/fleet.hpp"

namespace gdr {

bool starts_as_fleet_summary(std::string_view start) {
  const std::string plain = without_escapes(start);
  const Strings first_words = split(plain, " \r\n{\":,");
  if (first_words.size() < 2) return false;
  if (first_words[0] == "schema") return first_words[1] == fleet_schema;
  if (parse_integer(first_words[0])) return is_one_of(first_words[1], {"node", "nodes"});
  constexpr auto headings = std::to_array<std::string_view>(
      {"host,report,verdict,", "Not ready\n", "Unknown\n", "Where the job ", "Warnings\n", "Less than like hardware\n",
       "Ready\n", "Likely ready\n", "Differs from like hardware\n", "Different nodes with one name\n",
       "No report: ", "Stale: ", "Only some devices checked: ", "Unreadable: "});
  return std::ranges::any_of(headings, [&](std::string_view heading) { return trim(plain).starts_with(heading); });
}

}  // namespace gdr
