#pragma once

#include <map>
#include <set>

#include "gdr/formats/render.hpp"

namespace gdr {

// How much a line says, most first.
enum class Weight { error, peer_error, notice, follow_on };
constexpr auto names_of(Weight /*unused*/) {
  return std::to_array<std::string_view>({"error", "peer-error", "notice", "follow-on"});
}

// One kind of message: its first line, and how often it came.
struct Match {
  std::int64_t line = 1, count = 1;
  Weight weight = Weight::error;
  std::string program, text, host, hint;
  std::set<std::string, std::less<>> hosts;
  std::vector<Code> candidates;  // likeliest first
};

struct Explanation {
  std::vector<Match> matches;  // the first real error first
  Strings nearest;             // codes like a word that is none
};

// Takes a log in pieces of any size, in constant memory.
class LogScanner {
 public:
  void feed(std::string_view piece);
  Explanation finish();

 private:
  void scan(std::size_t end, bool whole_lines);
  void match_line(std::string_view line, std::int64_t number, std::vector<std::size_t>& candidates);

  std::string pending_;
  std::size_t already_scanned_ = 0;  // of pending_, where a long line was cut
  std::int64_t line_ = 1;
  std::map<std::pair<std::size_t, std::string_view>, Match> matches_;  // by rule and hint
  std::set<std::string, std::less<>> hosts_using_gdr_;
  bool geforce_ = false;
};

// A finding code, an errno, or a pasted line.
Explanation explain_words(const Strings& arguments);
// What a log is searched for before any rule is tried.
const Strings& log_keywords();

std::string explanation_text(const Explanation& explanation, const Style& style);
std::string explanation_json(const Explanation& explanation, const Style& style);

}  // namespace gdr
