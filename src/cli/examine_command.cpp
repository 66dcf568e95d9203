// check, topo and capture.
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "cli/options.hpp"
#include "gdr/base/errors.hpp"
#include "gdr/base/limits.hpp"
#include "gdr/base/quoting.hpp"
#include "gdr/formats/capture.hpp"

namespace gdr {
namespace {

constexpr const char* default_config = "/etc/gdr-doctor.conf";

// On a terminal, once a run has passed a second.
class ProgressLine {
 public:
  explicit ProgressLine(Clock::time_point start) : start_(start) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { show(""); }

  void update(const std::string& what) {
    const Seconds elapsed = Clock::now() - start_;
    if (elapsed > Seconds(1)) show(printable(say("{:.0f} s: waiting for {}", elapsed.count(), what)).substr(0, 79));
  }

 private:
  void show(const std::string& line) {
    if (line != shown_) (void)std::fprintf(stderr, "\r%-*s\r", static_cast<int>(shown_.size()), line.c_str());
    shown_ = line;
  }

  Clock::time_point start_;
  std::string shown_;
};

class Run {
 public:
  Run(const Options& options, Clock::time_point start)
      : options_(options), start_(start), timeout_(parse_policy(options.policy).timeout) {}

  int finish() {
    Capture capture = options_.from ? replay() : examine_node();
    if (options_.command == "capture") {
      const char* home = std::getenv("HOME");
      write(save_capture(options_.no_redact ? capture : redact(capture, home ? home : ""), style_for(options_).pretty));
      return 0;
    }
    Report report = diagnose(capture.recording, parse_policy(capture.policy));
    if (options_.from) report.source = "capture";
    write(render(report));
    if (options_.command != "topo") return report.exit_status();
    return report.facts->node.bus_identified.is(true) ? 0 : 2;
  }

 private:
  // The last half second is always allowed, or a busy machine could lose a finished report.
  Watchdog watch(Exit status, const std::string& message) const {
    return {std::max<Seconds>(timeout_ - (Clock::now() - start_), Seconds(0.5)), static_cast<int>(status), message};
  }

  template <class Parse>
  auto read(const std::string& path, std::int64_t limit, Parse parse) const {
    const Watchdog watchdog = watch(Exit::bad_input, path + ": could not be read within the timeout");
    try {
      return parse(read_input(path, limit));
    } catch (const std::invalid_argument& error) {
      throw Refusal(Exit::bad_input, say("{}: {}", path, error.what()));
    }
  }

  // Flags win over the config file.
  PolicyOptions site_policy() {
    PolicyOptions policy = options_.policy;
    if (options_.config || (!options_.from && !options_.sysroot && access(default_config, F_OK) == 0)) {
      policy.merge(read(options_.config.value_or(default_config), limits::config_file, parse_config));
    }
    timeout_ = Seconds(parse_policy(policy).timeout);
    return policy;
  }

  Capture replay() {
    PolicyOptions policy = site_policy();
    policy.erase("user");
    Capture capture = read(*options_.from, limits::capture, load_capture);
    policy.merge(capture.policy);
    capture.policy = policy;
    return capture;
  }

  void require_folder(const std::string& path) const {
    const Watchdog watchdog = watch(Exit::bad_input, path + ": could not be read within the timeout");
    struct stat status{};
    if (stat(path.c_str(), &status) != 0)
      throw Refusal(Exit::bad_input, say("--sysroot {}: {}", path, std::strerror(errno)));
    if (!S_ISDIR(status.st_mode))
      throw Refusal(Exit::bad_input,
                    say("--sysroot {}: is not a folder; unpack an archive first, and give a capture to --from", path));
  }

  Capture examine_node() {
    const PolicyOptions policy = site_policy();
    const bool passive = options_.passive || options_.command == "topo";
    Examination examination{.mode = options_.sysroot ? Mode::sysroot
                                    : passive        ? Mode::passive
                                                     : Mode::live,
                            .policy = parse_policy(policy),
                            .start = start_};
    if (options_.sysroot) require_folder(examination.sysroot = *options_.sysroot);
    ProgressLine progress(start_);
    if (isatty(STDERR_FILENO)) examination.progress = [&](const std::string& what) { progress.update(what); };
    return {examine(examination), policy};
  }

  std::string render(const Report& report) const {
    const Style style = style_for(options_);
    const std::string& format = options_.format;
    if (options_.command == "topo")
      return format == "json"  ? topology_json(report, style)
             : format == "dot" ? topology_dot(report)
                               : topology_text(report, style);
    if (format == "line") return report.summary + "\n";
    return format == "json"         ? report_json(report, style)
           : format == "prometheus" ? report_prometheus(report)
                                    : report_text(report, style);
  }

  void write(const std::string& text) const {
    const Watchdog watchdog = watch(Exit::cannot_write, "the output could not be written within the timeout");
    write_output(options_.output, text);
  }

  const Options& options_;
  Clock::time_point start_;
  Seconds timeout_;
};

}  // namespace

int run_examination(const Options& options, Clock::time_point start) { return Run(options, start).finish(); }

}  // namespace gdr
