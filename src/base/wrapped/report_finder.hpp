#pragma once

#include <map>

#include "base/launchers.hpp"
#include "base/wrapped/object_text.hpp"
#include "base/wrapped/printed_lines.hpp"

namespace gdr {

// Where a piece of the input came from.
struct Origin {
  std::string hosts;  // as the launcher named them; empty where it did not
  std::int64_t line = 0;
};

// Cuts JSON objects out of what a launcher prints. Lines of different hosts may be interleaved, and srun breaks long
// ones.
class ReportFinder {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void found(const std::string& object, const Origin& origin) = 0;
    virtual void broken(const std::string& start_of_object, const std::string& why, const Origin& origin) = 0;
    // A launcher named these hosts. The text is theirs or about them, and may be empty.
    virtual void named(std::string_view hosts, std::string_view text) = 0;
    // Other text stood behind a label, which may be a host's or a word of a banner.
    virtual void labelled(std::string_view label, std::string_view text) = 0;
  };

  ReportFinder(Listener& listener, Detail detail) : listener_(listener), detail_(detail) {}
  ReportFinder(const ReportFinder&) = delete;
  ReportFinder& operator=(const ReportFinder&) = delete;

  void feed(std::string_view piece);
  void finish();

 private:
  struct OpenObject {
    ObjectText text;
    Origin origin;
    bool pretty = false;
  };

  void take_line(std::string_view line);
  void take_launcher_line(const LauncherLine& line);
  void take_output_line(std::string_view line);
  // Sets label_ to the line's labels, and returns the rest.
  std::string_view strip_labels(std::string_view line);
  void take_text(std::string_view text);
  void end_block();
  void abandon(const std::string& why);

  Listener& listener_;
  Detail detail_;
  PrintedLines printed_{[this](std::string_view line) { take_line(line); }};
  std::map<std::string, OpenObject, std::less<>> open_;  // by label
  std::string pending_;                                  // the start of a line whose end has not come
  std::string label_;
  std::string block_hosts_;  // whose output the unlabelled lines are
  std::int64_t line_ = 1;
  bool mid_line_ = false;
  bool discarding_line_ = false;
  bool block_ends_with_line_ = false;
  bool after_rule_ = false;
  bool in_block_heading_ = false;
  bool in_playbook_ = false;  // there, a word before a colon is a key of Ansible's and no host
  bool in_yaml_quotes_ = false;
};

}  // namespace gdr
