#include "checks/libraries/setting_findings.hpp"

#include "base/numbers.hpp"
#include "base/quoting.hpp"

namespace gdr::checks {
namespace {

std::string shell_step(const Setting& setting, const std::string& value) {
  return value.empty() ? "unset " + shell_word(setting.name)
                       : say("export {}={}", upper(setting.name), shell_word(value));
}

// Without a value the line is commented out, so that it can be brought back.
std::string file_step(const Setting& setting, const std::string& value) {
  const std::string lines = say("/^[^#;=]*\\b{}\\b/I", setting.name);
  const std::string action = value.empty() ? "s/^/#/" : say("c{}={}", setting.name, replace_all(value, "\\", "\\\\"));
  const bool in_home = setting.file.starts_with("~/");
  const std::string file = in_home ? "~/" + shell_word(setting.file.substr(2)) : shell_word(setting.file);
  return say("{}sed -i --follow-symlinks {} {}", setting.node_wide() ? "sudo " : "", shell_word(lines + action), file);
}

// A file may serve many jobs and have its reasons, so the step that runs changes only this shell.
Strings steps_to_enable(const Setting& setting, const std::string& better) {
  if (setting.file.empty()) return {"# Change it where the job sets it. In this shell:", shell_step(setting, better)};
  Strings steps;
  if (!better.empty())
    steps = {"# The environment wins over the file, so try it in one job:", shell_step(setting, better)};
  steps.emplace_back("# Unless it was set on purpose, change it for every job that reads this file:");
  steps.push_back(held_back(file_step(setting, better)));
  return steps;
}

Strings steps_to_make_it_count(const Setting& setting, const std::string& meant) {
  const std::string step = setting.file.empty() ? shell_step(setting, meant) : file_step(setting, meant);
  if (meant.empty()) return {"# Correct it, or remove it:", held_back(step)};
  return {"# Jobs do not run with this value today. If they should:", held_back(step)};
}

Finding setting_finding(Code code, const Setting& setting, const std::string& sentence, Strings steps) {
  const std::string place = setting.file.empty() ? "the environment" : setting.file;
  return {.code = code,
          .status = Status::warn,
          .scope = setting.node_wide() ? Scope::node : Scope::process,
          .subjects = {setting.name},
          .message = say("{} is set in {}. {}", setting.text(), place, sentence),
          .evidence = {{place, setting.line.empty() ? setting.text() : setting.line}},
          .fix = {.steps = std::move(steps)}};
}

}  // namespace

Finding disabling_setting(const Setting& setting, const std::string& effect, const std::string& better) {
  return setting_finding(Code::env_disables_gdr, setting, effect, steps_to_enable(setting, better));
}

GdrUse turned_off(const Setting& setting, const std::string& effect, const std::string& better) {
  return no_because(say("{} turns it off", setting.text()), disabling_setting(setting, effect, better));
}

Finding ignored_setting(const Setting& setting, const std::string& why, const std::string& meant) {
  return setting_finding(Code::env_value_ignored, setting, why, steps_to_make_it_count(setting, meant));
}

std::string rail_ports(const Facts& facts) {
  Strings ports;
  for (const Nic* nic : facts.plan.all_rails) {
    const Port* port = nic->best_port();
    if (port && !port->down()) ports.push_back(say("{}:{}", nic->name, port->number));
  }
  return join(ports, ",");
}

std::string rail_names(const Facts& facts) {
  const auto name = [](const std::string& port) { return std::string(cut(port, ':').first); };
  return join(collect(split(rail_ports(facts), ","), name), ",");
}

std::optional<Evidence> empty_gid_entry(const Port& port, std::int64_t index) {
  if (!port.gids.known() || port.gids->empty() || std::ranges::count(*port.gids, index, &Gid::index) > 0) return {};
  return Evidence{port.gids.source(),
                  say("index {} is empty, and {} has the best address", index, port.gids->front().index)};
}

std::optional<GdrUse> empty_gid_named(const std::optional<Setting>& setting, const Nic& nic, std::string_view library) {
  const Port* port = nic.best_port();
  const std::int64_t index = setting ? parse_integer(trim(setting->value)).value_or(-1) : -1;
  const auto entry = index >= 0 && port ? empty_gid_entry(*port, index) : std::nullopt;
  if (!entry) return std::nullopt;
  const std::string effect = say(
      "A NIC has no address at that index of its GID table, so {} cannot use it. Unset, it is chosen for each port.",
      library);
  Finding finding = disabling_setting(*setting, effect, "");
  finding.evidence.push_back(*entry);
  return no_because(say("{} names no address of {}", setting->text(), nic.name), finding);
}

}  // namespace gdr::checks
