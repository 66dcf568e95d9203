#include "cli/options.hpp"

#include <CLI/CLI.hpp>

#include "gdr/base/errors.hpp"
#include "gdr/base/numbers.hpp"

namespace gdr {
namespace {

constexpr const char* exit_statuses =
    "Exit status: 0 ready or likely ready, 1 not ready, 2 unknown, 64 wrong usage,\n"
    "65 bad input, 74 output not written. See also: gdr-doctor COMMAND --help";

[[noreturn]] void refuse(const std::string& mistake) { throw Refusal(Exit::usage, mistake); }

// The first is the default.
Strings formats_of(std::string_view command) {
  if (command == "topo") return {"text", "json", "dot"};
  if (command == "capture") return {"json"};
  if (command == "list") return {"text", "json", "markdown"};
  if (command == "explain") return {"text", "json"};
  if (command == "fleet") return {"text", "json", "csv"};
  return {"text", "json", "line", "prometheus"};
}

std::int64_t parse_age(const std::string& text) {
  static const std::map<char, std::int64_t> units{{'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}};
  const auto unit = text.empty() ? units.end() : units.find(lower(text).back());
  const auto number = parse_integer(unit == units.end() ? text : text.substr(0, text.size() - 1));
  if (!number || *number < 0 || *number > INT32_MAX)
    refuse(say("--max-age: '{}' is not an age such as 3600, 90m, 12h or 7d", text));
  return *number * (unit == units.end() ? 1 : unit->second);
}

class Parser {
 public:
  Parser() {
    app_.name("gdr-doctor");
    app_.footer(exit_statuses);
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(30);
    app_.set_version_flag("--version", say("gdr-doctor {}", tool_version()), "Print the version");
    add_output(app_, "check");
    add_examination(app_);
    add_examination(command("check", "Run the checks and the live proof (the default)"));
    command("list", "Show the checks in order, with their codes");
    add_examination(command("topo", "Show the PCIe tree and the GPU x NIC matrix"));
    CLI::App& capture = command("capture", "Save all that a run observes, for --from");
    add_examination(capture);
    capture.add_flag("--no-redact", options_.no_redact, "Keep host names, UUIDs, addresses and home paths");
    CLI::App& explain = command("explain", "Explain a code, an errno, an error line or a log");
    explain.add_option("WORDS", options_.words, "A finding code, an errno, or a pasted line")->type_name("");
    add_value(explain, "--log", "FILE", "Search a job's log; - is standard input",
              [&](const std::string& path) { options_.log = path; });
    explain.add_flag("--keywords", options_.keywords, "Print what a log is searched for, for grep -iF");
    CLI::App& fleet = command("fleet", "Sum up many reports: who is broken, and what differs");
    fleet.add_option("PATH", options_.words, "Files or folders of --json reports; - is standard input")
        ->type_name("")
        ->required();
    add_value(fleet, "--hosts", "FILE", "The hosts that should have answered",
              [&](const std::string& path) { options_.hosts = path; });
    add_value(fleet, "--max-age", "AGE", "Older reports are stale: seconds, or 90m, 12h, 7d",
              [&](const std::string& age) { options_.max_age = parse_age(age); });
  }

  Options parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::CallForVersion& version) {
      return {.help = say("{}\n", version.what())};
    } catch (const CLI::CallForHelp&) {
      return {.help = app_.help()};
    } catch (const CLI::ParseError& error) {
      refuse(say("{}; see gdr-doctor --help", error.what()));
    }
    if (!app_.get_subcommands().empty()) options_.command = app_.get_subcommands()[0]->get_name();
    settle_output();
    check_combinations();
    return options_;
  }

 private:
  CLI::App& command(const char* name, const char* help) {
    CLI::App& sub = *app_.add_subcommand(name, help);
    sub.footer("");
    add_output(sub, name);
    return sub;
  }

  // `take` is called for each use of the option.
  static CLI::Option* add_value(CLI::App& app, const std::string& name, const std::string& placeholder,
                                const std::string& help, const std::function<void(const std::string&)>& take) {
    const CLI::callback_t take_all = [take](const CLI::results_t& values) {
      return std::ranges::for_each(values, take), true;
    };
    return app.add_option(name, take_all, help)
        ->option_text(placeholder)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void add_output(CLI::App& app, std::string_view name) {
    app.add_flag_callback("--json", [&] { json_ = true; }, "The same as --format json");
    add_value(app, "--format", "FORMAT", join(formats_of(name), ", "),
              [&](const std::string& format) { options_.format = lower(format); });
    add_value(app, "-o,--output", "FILE", "Write there, atomically", [&](const std::string& path) {
      if (path.empty()) refuse("-o: the file's name is empty");
      options_.output = path;
    });
    add_value(app, "--color", "WHEN", "auto, always or never",
              [&](const std::string& when) { options_.colour = lower(when); });
    app.add_flag_callback("-v,--verbose", [&] { options_.verbose = true; }, "Show more");
  }

  void add_examination(CLI::App& app) {
    app.add_flag_callback("--passive", [&] { options_.passive = true; }, "Read files only; call no driver");
    add_value(app, "--sysroot", "DIR", "Judge the sys, proc, dev, etc and lib under DIR",
              [&](const std::string& path) { options_.sysroot = path; });
    add_value(app, "--from", "FILE", "Judge a capture in place of this machine",
              [&](const std::string& path) { options_.from = path; });
    add_value(app, "--config", "FILE", "Site policy (default: /etc/gdr-doctor.conf)",
              [&](const std::string& path) { options_.config = path; });
    for (const PolicyOption& option : policy_options()) {
      const std::string name = option.name;
      const auto set_switch = [this, name](std::int64_t count) {
        options_.policy[name] = count > 0 ? "true" : "false";
      };
      const auto set_value = [this, name, list = option.is_list()](const std::string& value) {
        std::string& kept = options_.policy[name];
        kept = list && !kept.empty() ? say("{},{}", kept, value) : value;
      };
      CLI::Option* added = option.placeholder ? add_value(app, "--" + name, option.placeholder, option.help, set_value)
                                              : app.add_flag_function("--" + name, set_switch, option.help);
      added->group("Policy (also in the config file)");
    }
  }

  void settle_output() {
    const Strings formats = formats_of(options_.command);
    if (json_ && !is_one_of(options_.format, {"", "json"}))
      refuse(say("--json and --format {} contradict each other", options_.format));
    if (options_.format.empty()) options_.format = json_ ? "json" : formats[0];
    if (!has(formats, options_.format))
      refuse(say("--format: {} has no format '{}'; it has {}", options_.command, options_.format, join(formats, ", ")));
    if (!is_one_of(options_.colour, {"auto", "always", "never"}))
      refuse(say("--color: '{}' is not one of auto, always, never", options_.colour));
  }

  void check_combinations() const {
    const Options& o = options_;
    try {
      if (parse_policy(o.policy).bandwidth && (o.passive || o.sysroot))
        refuse("--bandwidth needs a live run, not --passive or --sysroot");
    } catch (const std::invalid_argument& error) {
      refuse(say("--{}", error.what()));
    }
    if (o.from && (o.sysroot || o.passive)) refuse("--from cannot be combined with --sysroot or --passive");
    if (o.from && o.policy.contains("user"))
      refuse("--user cannot be combined with --from: a capture holds the view of the user who made it");
    const bool examines = is_one_of(o.command, {"check", "topo", "capture"});
    if (!examines && (o.passive || o.sysroot || o.from || o.config || !o.policy.empty()))
      refuse(say("{} takes none of the options that examine a node", o.command));
    if (o.command == "explain" && !o.words.empty() + o.log.has_value() + o.keywords != 1)
      refuse("explain takes either WORDS or --log FILE");
  }

  CLI::App app_{"Tells whether GPUDirect RDMA works on this node and, if not, why and what to do."};
  Options options_;
  bool json_ = false;
};

}  // namespace

Options parse_options(int argc, const char* const* argv) { return Parser().parse(argc, argv); }

PolicyOptions parse_config(const std::string& text) {
  std::istringstream stream(as_typed(text));
  PolicyOptions options;
  for (const CLI::ConfigItem& item : CLI::ConfigTOML().from_config(stream)) {
    if (!item.parents.empty())
      throw std::invalid_argument(
          say("'{}' is not a policy option; the file has no sections", item.parents[0].substr(0, 60)));
    std::string name = replace_all(lower(item.name.substr(0, 60)), "_", "-");
    if (name.starts_with("--")) name.erase(0, 2);
    const auto known = policy_options();
    const auto option = std::ranges::find(known, name, &PolicyOption::name);
    if (option == known.end())
      throw std::invalid_argument(say("'{}' is not a policy option; lines are NAME = VALUE, and comments start with #",
                                      item.name.substr(0, 60)));
    // CLI11 reads a name on its own as "true".
    if (option->placeholder && item.inputs == Strings{"true"})
      throw std::invalid_argument(say("'{}' needs a value", name));
    const bool again = options.contains(name);
    if (again && !option->is_list()) throw std::invalid_argument(say("'{}' is given twice", name));
    options[name] += (again ? "," : "") + join(item.inputs, ",");
  }
  parse_policy(options);
  return options;
}

}  // namespace gdr
