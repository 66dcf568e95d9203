#pragma once

#include "base/text.hpp"

// Lists of hosts that are one column of a table, as spreadsheets, sinfo and kubectl write them.
namespace gdr {

class HostColumn {
 public:
  // Nothing unless the line is a heading with a title such as "hostname" or "NODELIST".
  static std::optional<HostColumn> under_heading(std::string_view line);

  // Empty for the heading itself, which a table may repeat, and for a rule below it.
  std::string cell_of(std::string_view row) const;
  bool is_only_column() const { return delimiters_.empty(); }

 private:
  std::string_view delimiters_;
  std::size_t index_ = 0;
};

// How many lines of title stand above the heading of a table. A line that starts with a host is no title.
int lines_above_table(std::string_view text);

// Notices a table without a heading: each row starts with the same kind of name, and goes on with another kind.
class HeadlessTable {
 public:
  void take_row(const Strings& cells);
  bool seen() const { return possible_ && rows_ >= 2; }

 private:
  std::string first_stem_;
  std::size_t rows_ = 0;
  bool possible_ = true;
};

}  // namespace gdr
