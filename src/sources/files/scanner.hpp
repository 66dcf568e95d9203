#pragma once

#include "sources/files/outputs/output.hpp"

namespace gdr::files {

// A command, as it stands behind a shell's prompt or above a section of a bug report.
struct TypedCommand {
  std::string host;       // that it ran on, if the prompt tells
  bool is_known = false;  // its output has a parser
  Extent extent = Extent::unknown;
  std::string copied_file;  // that it prints with cat
};

TypedCommand parse_command(std::string_view command);
// "root@gpu001:~# lspci", "[admin@gpu001 ~]$ lsmod", "$ ibstat". Empty for any other line.
std::optional<TypedCommand> parse_prompt(std::string_view line);

// Reads one text in one pass: the output of one command, a paste of several, or nvidia-bug-report.log.
class TextScanner {
 public:
  TextScanner(Shown& shown, std::string name, std::size_t origin);

  // For a text that is known to be all that a command printed, or a copy of the node's file at that path.
  void expect_whole_output() { extent_ = Extent::whole; }
  void expect_copy_of(const std::string& path);

  // Throws OverLimit.
  void feed(std::string_view piece);
  void finish();
  // Instead of `finish`, where the rest of the text cannot be read.
  void break_off();

  std::int64_t lines_of_node() const { return lines_of_node_; }
  // It is rather what a job printed, though that may quote a command or two.
  bool is_job_log() const { return lines_of_job_ > lines_of_node_; }

 private:
  enum class Section {
    pasted,   // anything may come
    awaited,  // a bug report's rule has come, and the heading is next
    output,   // of a known command, in a bug report or a sosreport
    copy,     // of a file that is wanted
    symbols,  // /proc/kallsyms
    unwanted,
  };

  void take_line(std::string_view raw);
  void take_clean_line(Line line);
  bool take_report_structure(const Line& line);
  void take_pasted(Line line);
  bool take_output(const Line& line);
  bool adopt_prefix(Line& line);
  void take_symbol(const Line& line);
  void start_command(const TypedCommand& command, const Line& line);
  void end_output();
  void end_section(Section next);

  Shown& shown_;
  std::string name_;
  std::size_t origin_;
  std::string unfinished_;  // the start of a line whose end has not come
  char line_end_ = 0;       // 0 until the first is seen
  std::int64_t number_ = 0;
  std::string prefix_;  // that pdsh or a mail program has put before the lines

  bool in_bug_report_ = false;
  Section section_ = Section::pasted;
  Extent extent_ = Extent::unknown;
  bool follows_prompt_ = false;  // the output that is coming is that of the last prompt
  std::unique_ptr<OutputParser> parser_;
  std::string copied_path_;
  Stated copy_;

  std::int64_t lines_of_node_ = 0;
  std::int64_t lines_of_job_ = 0;
};

}  // namespace gdr::files
