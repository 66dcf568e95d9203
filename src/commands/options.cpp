// All that needs CLI11, whose header is slow to compile.
#include "commands/options.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "base/errors.hpp"
#include "base/spelling.hpp"

namespace gdr {
namespace {

// What `gdr-doctor --help` prints. It has to fit a screen of 24 lines.
std::string first_help() {
  std::string text =
      "Tells whether GPUDirect RDMA works on this node and, if not, why and what to do.\n"
      "\n"
      "Check this node:  sudo gdr-doctor\n"
      "My job is slow:   gdr-doctor job -- COMMAND\n"
      "I have a file:    gdr-doctor FILE   (a job's log, a bug report, a sosreport)\n"
      "\n"
      "Usage: gdr-doctor [COMMAND] [OPTIONS]\n";
  for (const Command& command : commands()) text += say("  {:9}{}\n", command.name, command.help);
  return text +
         "\n"
         "Exit status: 0 ready or likely ready, 1 not ready, 2 unknown, 64 wrong usage,\n"
         "65 bad input, 74 output not written.\n"
         "\n"
         "gdr-doctor COMMAND --help shows a command's options, such as --json.\n"
         "gdr-doctor --help-all shows every option, with those for a site's policy.\n";
}

[[noreturn]] void refuse(const std::string& mistake) { throw Refusal(Exit::usage, mistake); }

Strings own_flag_names(const Command& command) {
  Strings names = collect(command.flags, [](const Flag& flag) { return flag.name; });
  append(names, command.policy);
  return names;
}

std::string advice_on_flag(const Command& command, const std::string& typed) {
  const std::string name = typed.substr(std::min(typed.find_first_not_of('-'), typed.size()));
  Strings known = own_flag_names(command);
  append(known, {"json", "format", "output", "color", "verbose", "version", "help", "help-all"});
  for (const Command& other : commands()) {
    if (!has(known, name) && has(own_flag_names(other), name))
      return say("{} has no option {}; it belongs to gdr-doctor {}", command.name, typed, other.name);
  }
  const Strings nearest = nearest_words(name, known);
  if (nearest.empty()) return say("{} has no option {}; see gdr-doctor help {}", command.name, typed, command.name);
  return say("{} has no option {}; did you mean --{}?", command.name, typed, nearest[0]);
}

std::string advice_on_word(const Command& command, const std::string& typed) {
  const Strings names = collect(commands(), [](const Command& known) { return known.name; });
  const Strings nearest = nearest_words(typed, names);
  if (!nearest.empty() && !has(names, typed)) return say("'{}' is not a command; did you mean {}?", typed, nearest[0]);
  if (has(own_flag_names(command), typed)) return say("'{0}' is not a command; did you mean --{0}?", typed);
  return say("'{}' was not expected here; see gdr-doctor help", typed);
}

class Parser {
 public:
  Parser() {
    app_.name("gdr-doctor");
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(30);
    app_.set_version_flag("--version", say("gdr-doctor {}", tool_version()), "Print the version");
    add_options(app_, commands().front());
    for (const Command& command : commands()) add_options(*app_.add_subcommand(command.name, command.help), command);
  }

  Options parse(Strings arguments) {
    std::reverse(arguments.begin(), arguments.end());  // as CLI11 wants them
    try {
      app_.parse(arguments);
    } catch (const CLI::CallForVersion& version) {
      return {.help = say("{}\n", version.what())};
    } catch (const CLI::CallForHelp&) {
      return {.help = names_a_command() ? brief_help(chosen_command()) : first_help()};
    } catch (const CLI::CallForAllHelp&) {
      return {.help = names_a_command() ? full_help(chosen_command()) : help_on_everything()};
    } catch (const CLI::ExtrasError&) {
      refuse_extra(app_.remaining(/*recurse=*/true));
    } catch (const CLI::ParseError& error) {
      refuse(say("{}; see gdr-doctor help {}", error.what(), chosen_command().name));
    }
    options_.command = &chosen_command();
    options_.words.insert(options_.words.begin(), words_of_flags_.begin(), words_of_flags_.end());
    settle_output();
    check_flags();
    check_words();
    return options_;
  }

 private:
  bool names_a_command() const { return !app_.get_subcommands().empty(); }

  std::string full_help(const Command& command) const { return app_.get_subcommand(command.name)->help("gdr-doctor"); }

  // A command that takes the whole policy only points to it.
  std::string brief_help(const Command& command) {
    if (command.policy.size() < policy_options().size()) return full_help(command);
    for (const std::string& name : command.policy)
      app_.get_subcommand(command.name)->get_option("--" + name)->group("");
    return say("{}\n\n--help-all adds the options for a site's policy, such as --like.\n", trim(full_help(command)));
  }

  // The policy is listed once, under the default command.
  std::string help_on_everything() {
    std::string text = say("{}gdr-doctor --version prints the version.\n\n", first_help());
    for (const Command& command : commands())
      text += say("{}\n\n", trim(&command == &commands().front() ? full_help(command) : brief_help(command)));
    return text;
  }

  const Command& chosen_command() const {
    for (const Command& command : commands()) {
      if (app_.got_subcommand(command.name)) return command;
    }
    return commands().front();
  }

  [[noreturn]] void refuse_extra(const Strings& extras) const {
    const std::string first = extras.empty() ? "" : extras.front();
    if (first.starts_with('-')) refuse(advice_on_flag(chosen_command(), std::string(cut(first, '=').first)));
    refuse(advice_on_word(chosen_command(), first));
  }

  // `take` is called for each use of the option.
  static CLI::Option* add_value(CLI::App& app, const Flag& flag, const std::function<void(const std::string&)>& take) {
    const CLI::callback_t take_all = [take](const CLI::results_t& values) {
      for (const std::string& value : values) take(value);
      return true;
    };
    CLI::Option* option = app.add_option(flag.name, take_all, flag.help);
    return option->option_text(flag.placeholder)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void add_options(CLI::App& app, const Command& command) {
    app.set_help_all_flag("--help-all", "")->group("");
    add_output_options(app, command);
    if (!command.words.name.empty())
      app.add_option(command.words.name, options_.words, command.words.help)->type_name("");
    for (const Flag& flag : command.flags) add_own_flag(app, flag);
    const char* group = has(own_flag_names(command), "config") ? "Policy (also in the config file)" : "Policy";
    for (const PolicyOption& option : policy_options()) {
      if (has(command.policy, option.name)) add_policy_option(app, option)->group(group);
    }
    if (command.takes_command_line)
      app.footer("  -- COMMAND...               Run the command, and watch it and its children");
  }

  void add_output_options(CLI::App& app, const Command& command) {
    app.add_flag_callback("--json", [this] { wants_json_ = true; }, "The same as --format json");
    add_value(app, {"--format", "FORMAT", join(command.formats, ", ")},
              [this](const std::string& format) { options_.format = lower(format); });
    add_value(app, {"-o,--output", "FILE", "Write there, atomically"}, [this](const std::string& path) {
      if (path.empty()) refuse("-o: the file's name is empty");
      options_.output = path;
    });
    add_value(app, {"--color", "WHEN", "auto, always or never"},
              [this](const std::string& when) { options_.colour = lower(when); });
    app.add_flag_callback("-v,--verbose", [this] { options_.verbose = true; }, "Show more");
  }

  void add_own_flag(CLI::App& app, const Flag& flag) {
    if (flag.placeholder.empty()) {
      app.add_flag_callback("--" + flag.name, [this, &flag] { options_.flags[flag.name] = ""; }, flag.help);
      return;
    }
    add_value(app, {"--" + flag.name, flag.placeholder, flag.help}, [this, &flag](const std::string& value) {
      options_.flags[flag.name] = value;
      if (flag.is_among_words) words_of_flags_.push_back(value);
    });
  }

  CLI::Option* add_policy_option(CLI::App& app, const PolicyOption& option) {
    const std::string flag = say("--{}", option.name);
    if (option.takes == Takes::nothing) {
      const auto set = [this, &option](std::int64_t uses) {
        options_.policy[option.name] = uses > 0 ? "true" : "false";
      };
      return app.add_flag_function(flag, set, option.help);
    }
    return add_value(app, {flag, option.placeholder, option.help}, [this, &option](const std::string& value) {
      std::string& kept = options_.policy[option.name];
      kept = option.takes == Takes::list && !kept.empty() ? say("{},{}", kept, value) : value;
    });
  }

  void settle_output() {
    const Command& command = *options_.command;
    if (wants_json_ && !is_one_of(options_.format, {"", "json"}))
      refuse(say("--json and --format {} contradict each other", options_.format));
    if (options_.format.empty()) options_.format = wants_json_ ? "json" : command.formats.front();
    if (!has(command.formats, options_.format)) {
      refuse(say("--format: {} has no format '{}'; it has {}", command.name, options_.format,
                 join(command.formats, ", ")));
    }
    if (!is_one_of(options_.colour, {"auto", "always", "never"}))
      refuse(say("--color: '{}' is not one of auto, always, never", options_.colour));
  }

  // The default command's options may stand before any command's name, so CLI11 has let them all through.
  void check_flags() const {
    const Command& command = *options_.command;
    const Strings taken = own_flag_names(command);
    const auto require_taken = [&](const std::string& name) {
      if (!has(taken, name)) refuse(advice_on_flag(command, "--" + name));
    };
    for (const auto& [name, value] : options_.flags) require_taken(name);
    for (const auto& [name, value] : options_.policy) require_taken(name);
    try {
      parse_typed_policy(options_.policy);
    } catch (const std::invalid_argument& error) {
      refuse(say("--{}", error.what()));
    }
  }

  // Files may stand where a command's name does. A bare word that names no file is taken for a typing mistake.
  void check_words() {
    const Command& command = *options_.command;
    if (options_.words.empty()) return;
    if (command.words.name.empty()) refuse(advice_on_word(command, options_.words.front()));
    if (!has(own_flag_names(command), "from")) return;
    for (const std::string& word : options_.words) {
      const bool may_be_file = word == "-" || word.find_first_of("./") != word.npos || access(word.c_str(), F_OK) == 0;
      if (!may_be_file && !has(words_of_flags_, word)) refuse(advice_on_word(command, word));
    }
    options_.flags["from"] = options_.words.front();
  }

  CLI::App app_;
  Options options_;
  Strings words_of_flags_;
  bool wants_json_ = false;
};

// Takes "--" and what follows it off the arguments, if their command runs another. CLI11 must not see that part, which
// may have words that it would take for its own.
Strings take_command_line(Strings& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  for (const std::string& argument : std::span(arguments.begin(), dashes)) {
    const auto command = std::ranges::find(commands(), argument, &Command::name);
    if (command == commands().end()) continue;
    if (!command->takes_command_line || dashes == arguments.end()) break;
    const Strings command_line(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
    return command_line;
  }
  return {};
}

}  // namespace

Options parse_options(Strings arguments) {
  // "help fleet" is "fleet --help", and "version" is "--version".
  if (!arguments.empty() && is_one_of(arguments.front(), {"help", "version"})) {
    arguments.push_back("--" + arguments.front());
    arguments.erase(arguments.begin());
  }
  Strings command_line = take_command_line(arguments);
  Options options = Parser().parse(std::move(arguments));
  options.command_line = std::move(command_line);
  return options;
}

std::vector<ConfigLine> config_lines(const std::string& text) {
  std::istringstream stream(text);
  return collect(CLI::ConfigTOML().from_config(stream), [](const CLI::ConfigItem& item) {
    return ConfigLine{.section = item.parents.empty() ? "" : item.parents[0], .name = item.name, .values = item.inputs};
  });
}

}  // namespace gdr
