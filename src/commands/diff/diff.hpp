#pragma once

#include "core/pages/render.hpp"

namespace gdr {

// One side of a comparison: the text of a report or of a capture, and the name of its file.
struct DiffInput {
  std::string source;
  std::string text;
};

struct Diff {
  struct Side {
    std::string host;
    std::string time;
    std::string tool_version;
  };
  struct Change {
    enum class Kind { outcome, finding, fact, counter };

    Kind kind = Kind::fact;
    std::string fact;     // for a finding, its code
    std::string subject;  // empty for a fact of the whole node
    std::string label;    // the subject, as messages name it
    std::string from;     // empty where there was none
    std::string to;
  };

  Side before;
  Side after;
  std::vector<Change> changes;  // by kind
};
constexpr auto names_of(Diff::Change::Kind /*unused*/) {
  return std::to_array<std::string_view>({"outcome", "finding", "fact", "counter"});
}

// Throws std::invalid_argument, which names the file and the cause.
Diff compare_reports(const DiffInput& before, const DiffInput& after);

std::string diff_text(const Diff& diff, const Style& style);
std::string diff_json(const Diff& diff, const Style& style);

inline constexpr std::array diff_formats{Format<Diff>{"text", diff_text}, Format<Diff>{"json", diff_json}};

}  // namespace gdr
