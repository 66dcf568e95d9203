#pragma once

#include <memory>

#include "core/pages/render.hpp"
#include "gdr/log_rule.hpp"

namespace gdr {

// Where a log has a message.
struct Sighting {
  std::string file;  // only where there are several
  std::int64_t line = 1;
  std::int64_t order = 0;  // among all messages, since one line of JSON can hold many
  std::string host;
  std::string text;   // the line; or the number, word or check that was asked for
  std::string quote;  // the message alone, which has nothing of a command line or an environment
};

// A device that the kernel names.
struct NamedDevice {
  std::string host;
  std::string pci;

  auto operator<=>(const NamedDevice&) const = default;
};

// One kind of message with its repeats, or one meaning of what was asked for.
struct Match {
  Sighting first;
  std::int64_t count = 1;
  Strings hosts;
  std::vector<NamedDevice> devices;
  const RuleSet* program = nullptr;  // none for what was asked by number or word
  std::string_view proof;            // the library that must be run to settle it
  Weight weight = Weight::error;
  std::string hint;
  std::vector<Code> candidates;    // likeliest first
  bool breaks_gdr = false;         // GPU memory could not be registered or reached
  bool shows_lack_of_gdr = false;  // a notice that does not matter to a job that needs no network

  // It can be the root cause of a job's failure.
  bool is_error() const { return weight <= Weight::peer_error; }
};

// Further processes of a log are not told apart.
constexpr std::size_t most_processes = 150'000;

// What one process has said. Lines whose prefix names none count as one process of their host, with pid 0.
struct ProcessLog {
  static constexpr int any_gpu = -1;

  std::string host;
  std::int64_t pid = 0;
  std::int64_t lines = 0;  // that gave any of the following
  LoggedProcess facts;
  std::vector<std::shared_ptr<const Match>> notices;  // that may say why it does not use GDR
  std::set<int> failed_gpus;                          // by its own numbers, for a match that breaks GDR
};

// The host that the others lost.
struct CommonPeer {
  std::string name;  // its address, where the log does not show whose that is
  std::size_t lost_by = 0;
};

struct Explanation {
  enum class Matter { log, codes, number, topic };

  Matter subject = Matter::log;
  std::vector<Match> matches;            // the one that most likely ended the job first
  std::optional<Match> unrelated_error;  // it explains the failure better than any match, and is not about GDR
  std::optional<CommonPeer> common_peer;
  Strings nearest;                    // codes like a word that is none
  std::vector<ProcessLog> processes;  // in the order of hosts and pids
  bool has_too_many_processes = false;
};

class MessageTally;
struct ContainerRecord;

// Takes logs in pieces of any size, in bounded memory.
class LogScanner {
 public:
  LogScanner();
  ~LogScanner();

  // What follows is the file of that name, from its first line.
  void start_file(const std::string& name);
  void feed(std::string_view piece);
  Explanation finish();

 private:
  // A line that a container runtime has cut into several records.
  struct SplitLine {
    std::string text;
    std::int64_t number = 0;  // of its first record
  };

  void end_file();
  void scan_whole_lines(std::string_view text);
  void add_record(const ContainerRecord& record);
  void scan_split_line(SplitLine& line);
  void scan_unfinished_line();
  void scan_line(std::string_view line);
  void scan_message(std::string_view text, std::size_t first, std::size_t last);
  void scan_window(std::string_view window, std::size_t first, std::size_t last);
  void count(const LogMessage& message, std::string_view text);

  std::unique_ptr<MessageTally> tally_;
  std::string pending_;              // the line whose end has not come yet
  std::size_t already_scanned_ = 0;  // of pending_, where a long line was cut
  std::string prefix_host_;          // what the start of the current line names, if that line holds several messages
  SplitLine split_stdout_;
  SplitLine split_stderr_;
  std::string file_;
  std::int64_t line_ = 1;
};

Explanation explain_logs(const Strings& paths);
// What people type in place of a log's line. These two take text in lower case, and give nothing where it does not
// apply.

// "93", "efault", "bad address", "error 12", "status 4", "retry_exc_err", "xid 79", "cuda 802", "vendor err 81".
std::optional<Explanation> explain_number(const std::string& text);
// "peermem", "hang", "nccl slow".
std::optional<Explanation> explain_topic(const std::string& text);

// A finding code, a check's id, a number, or one word such as "hang". Empty where the words are none of these.
std::optional<Explanation> explain_term(const Strings& arguments);
// A term, or a pasted line.
Explanation explain_words(const Strings& arguments);

struct NextStep {
  std::string advice;
  std::string command;          // empty where no run of this tool would settle anything
  bool may_be_the_job = false;  // the node may pass, and only watching the job then shows the cause
};

// What would tell the first match's causes apart. The explanation has a match or an unrelated error.
NextStep next_step(const Explanation& explanation);

// A message as a finding, which the one judge can then rule on. An error fails, and a notice is a note. The finding has
// the likeliest cause, and is only suspected among several.
Finding finding_of(const Match& match, const std::optional<CommonPeer>& common_peer = {});

// " Other possible causes: a, b.", or nothing.
std::string other_causes(const Match& match);

std::string explanation_text(const Explanation& explanation, const Style& style);
std::string explanation_json(const Explanation& explanation, const Style& style);

}  // namespace gdr
