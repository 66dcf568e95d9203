#pragma once

#include <map>

#include "checks/kernel_log/kernel_line.hpp"
#include "gdr/recording.hpp"

namespace gdr {

class Reader;

constexpr std::string_view kernel_log_path = "/dev/kmsg";

// Reduces the kernel's log to what a recording keeps: the lines that a rule knows or that tell of a GPU's
// recovery, without what is private in them.
class KernelLogExcerpt {
 public:
  // The question's key is the log's path, or "after N" for the records that follow the one with that sequence number.
  explicit KernelLogExcerpt(std::string_view key);

  // Takes whole records as /dev/kmsg gives them: "priority,sequence,microseconds,flags;text".
  void add(std::string_view records);
  // The last sequence number, then "SECONDS COUNT TEXT" for each kept line, oldest first.
  std::string text() const;

 private:
  struct Kept {
    std::int64_t sequence = 0;
    KernelLine line;
  };

  void add_record(std::string_view line);
  void keep(const std::string& kind, std::string_view text, std::int64_t sequence, std::int64_t seconds);

  std::int64_t skipped_to_ = -1;
  std::int64_t last_sequence_ = -1;
  std::int64_t unreadable_ = 0;
  std::map<std::string, std::map<std::string, Kept>> kept_;  // by kind of message, and then by device
};

// The lines that came during the proof are first, and then the latest.
KernelLog read_kernel_log(const Reader& reader);

}  // namespace gdr
