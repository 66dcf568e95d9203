#include "checks/kernel_log/read.hpp"

#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "base/quoting.hpp"
#include "checks/gpu/gpu_recovery.hpp"
#include "gdr/log_rule.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

constexpr std::string_view after_sequence = "after ";

struct Record {
  std::int64_t priority = 0;
  std::int64_t sequence = 0;
  std::int64_t microseconds = 0;
  std::string_view text;
};

std::optional<Record> parse_record(std::string_view line) {
  const auto [header, text] = cut(line, ';');
  const auto [first, after_first] = cut(header, ',');
  const auto [second, after_second] = cut(after_first, ',');
  const auto priority = parse_integer(first);
  const auto sequence = parse_integer(second);
  const auto microseconds = parse_integer(cut(after_second, ',').first);
  if (!priority || !sequence || !microseconds || !contains(line, ";")) return std::nullopt;
  return Record{.priority = *priority, .sequence = *sequence, .microseconds = *microseconds, .text = text};
}

// A record may be followed by lines such as " SUBSYSTEM=pci".
bool is_property(std::string_view line) {
  const std::size_t end_of_name = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_", 1);
  return line.starts_with(' ') && end_of_name != line.npos && line[end_of_name] == '=';
}

// Replaces what stands between each label and the next of the `ends`.
std::string with_values_hidden(std::string text, std::string_view label, std::string_view ends) {
  for (auto at = text.find(label); at != text.npos; at = text.find(label, at + 1)) {
    const std::size_t start = at + label.size();
    text.replace(start, text.find_first_of(ends, start) - start, "...");
  }
  return text;
}

// Without the names of programs, and without kernel addresses.
std::string public_part(std::string_view text) {
  constexpr std::size_t longest_line = 300;
  // The rest of that line says who built the driver, and where.
  if (text.starts_with(driver_was_loaded)) return std::string(driver_was_loaded);
  std::string line = printable(replace_all(std::string(text.substr(0, longest_line)), "\\x0a", " "));
  line = with_values_hidden(line, "name=", ",");
  line = with_values_hidden(line, "client '", "'");
  for (std::size_t at = 0; at < line.size(); ++at) {
    constexpr std::string_view kernel_address = "ffxxxxxxxxxxxxxx";
    if (starts_in_shape(std::string_view(line).substr(at), kernel_address))
      line.replace(at, kernel_address.size(), "...");
  }
  return join(words(line), " ");
}

// The latest first.
std::vector<KernelLine> lines_in_excerpt(std::string_view excerpt) {
  std::vector<KernelLine> lines;
  for (const std::string& row : split(cut(excerpt, '\n').second, "\n")) {
    const auto [seconds, rest] = cut(row, ' ');
    const auto [count, text] = cut(rest, ' ');
    lines.push_back({.text = std::string(text),
                     .device = pci_device_in(text),
                     .seconds_after_boot = parse_integer(seconds).value_or(0),
                     .count = parse_integer(count).value_or(1)});
  }
  std::ranges::reverse(lines);
  return lines;
}

}  // namespace

KernelLogExcerpt::KernelLogExcerpt(std::string_view key) {
  if (key.starts_with(after_sequence)) skipped_to_ = parse_integer(key.substr(after_sequence.size())).value_or(-1);
}

void KernelLogExcerpt::add(std::string_view records) {
  while (!records.empty()) {
    const auto [record, rest] = cut(records, '\n');
    add_record(without_bom(record));
    records = rest;
  }
}

void KernelLogExcerpt::add_record(std::string_view line) {
  constexpr std::int64_t first_user_priority = 8;  // from here on a program wrote the line, and may have made it up
  constexpr std::int64_t microseconds_per_second = 1'000'000;
  if (trim(line).empty() || is_property(line)) return;
  const std::optional<Record> record = parse_record(line);
  if (!record) {
    ++unreadable_;
    return;
  }
  const auto [priority, sequence, microseconds, text] = *record;
  last_sequence_ = std::max(last_sequence_, sequence);
  if (sequence <= skipped_to_ || (priority >= first_user_priority && !text.starts_with(reset_note))) return;

  const std::int64_t seconds = microseconds / microseconds_per_second;
  if (tells_of_recovery(text)) {
    keep(text.starts_with(reset_note) ? "reset" : "recovery", text, sequence, seconds);
    return;
  }
  const std::optional<LogMessage> message = recognise(text);
  if (!message || message->program->printer != Printer::kernel || message->meaning.causes.empty()) return;
  keep(say("{} {}", message->rule->pattern, message->meaning.hint), text, sequence, seconds);
}

// Each kind has its own limit, so that many lines of one kind cannot displace another.
void KernelLogExcerpt::keep(const std::string& kind, std::string_view text, std::int64_t sequence,
                            std::int64_t seconds) {
  constexpr std::size_t most_devices = 256;
  std::map<std::string, Kept>& by_device = kept_[kind];
  const std::string device = pci_device_in(text);
  const auto earlier = by_device.find(device);
  if (earlier == by_device.end() && by_device.size() >= most_devices) return;
  const std::int64_t count = earlier == by_device.end() ? 1 : earlier->second.line.count + 1;
  by_device[device] = {.sequence = sequence,
                       .line = {.text = public_part(text), .seconds_after_boot = seconds, .count = count}};
}

std::string KernelLogExcerpt::text() const {
  std::multimap<std::int64_t, const KernelLine*> by_sequence;
  for (const auto& [kind, by_device] : kept_) {
    for (const auto& [device, kept] : by_device) by_sequence.emplace(kept.sequence, &kept.line);
  }
  std::string text = std::to_string(last_sequence_);
  if (unreadable_ > 0) text += say("\n0 {} {}", unreadable_, unreadable_log_line);
  for (const auto& [sequence, line] : by_sequence)
    text += say("\n{} {} {}", line->seconds_after_boot, line->count, line->text);
  return text;
}

KernelLog read_kernel_log(const Reader& reader) {
  const Answer before = reader.ask(Kind::kernel_log, std::string(kernel_log_path));
  if (!before.known()) return {before.gap(), before.source()};
  const Answer after = reader.ask(Kind::kernel_log_after, say("{}{}", after_sequence, cut(*before, '\n').first));
  std::vector<KernelLine> lines = lines_in_excerpt(after.value_or(""));
  for (KernelLine& line : lines) line.during_proof = true;
  append(lines, lines_in_excerpt(*before));
  return {lines, before.source()};
}

}  // namespace gdr
