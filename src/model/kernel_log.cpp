#include "model/kernel_log.hpp"

#include "gdr/base/algorithms.hpp"
#include "gdr/base/messages.hpp"
#include "gdr/base/numbers.hpp"
#include "gdr/base/quoting.hpp"
#include "model/reader.hpp"

namespace gdr {
namespace {

constexpr std::string_view after_sequence = "after ";

// Whether the text starts like the shape, in which x stands for a hexadecimal digit.
bool starts_in_shape(std::string_view text, std::string_view shape) {
  const auto fits = [](char c, char wanted) {
    return wanted == 'x' ? std::isxdigit(static_cast<unsigned char>(c)) != 0 : c == wanted;
  };
  return text.size() >= shape.size() && std::ranges::equal(text.substr(0, shape.size()), shape, fits);
}

// The last address counts: an IOMMU or a root port names itself first, and then the device that it reports.
std::string pci_device_in(std::string_view text) {
  std::string_view device;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // An Xid has no function, and Intel's IOMMU gives no domain.
    for (const std::string_view shape : {"xxxx:xx:xx.x", "xxxx:xx:xx", "xx:xx.x"}) {
      if (!starts_in_shape(text.substr(at), shape)) continue;
      device = text.substr(at, shape.size());
      at += shape.size();
      break;
    }
  }
  return lower(device);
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
    add_record(record);
    records = rest;
  }
}

void KernelLogExcerpt::add_record(std::string_view record) {
  constexpr std::int64_t first_user_priority = 8;  // from here on a program wrote the line, and may have made it up
  constexpr std::int64_t microseconds_per_second = 1'000'000;
  constexpr std::size_t most_kept = 256;
  const auto [header, text] = cut(record, ';');
  const Version numbers = record.starts_with(' ') ? Version{} : numbers_in(header);
  if (numbers.size() < 3) return;
  const std::int64_t sequence = numbers[1];
  last_sequence_ = std::max(last_sequence_, sequence);
  if (numbers[0] >= first_user_priority || sequence <= skipped_to_) return;

  const std::optional<LogMessage> message = recognise(text);
  if (!message || message->program != Program::kernel || message->meaning.causes.empty()) return;
  const std::string kind = say("{} {} {}", message->rule->pattern, message->meaning.hint, pci_device_in(text));
  const auto earlier = kept_.find(kind);
  if (earlier == kept_.end() && kept_.size() >= most_kept) return;
  const std::int64_t count = earlier == kept_.end() ? 1 : earlier->second.line.count + 1;
  kept_[kind] = {
      .sequence = sequence,
      .line = {.text = public_part(text), .seconds_after_boot = numbers[2] / microseconds_per_second, .count = count}};
}

std::string KernelLogExcerpt::text() const {
  std::multimap<std::int64_t, const KernelLine*> by_sequence;
  for (const auto& [kind, kept] : kept_) by_sequence.emplace(kept.sequence, &kept.line);
  std::string text = std::to_string(last_sequence_);
  for (const auto& [sequence, line] : by_sequence)
    text += say("\n{} {} {}", line->seconds_after_boot, line->count, line->text);
  return text;
}

KernelLog read_kernel_log(const Reader& reader, Mode mode) {
  const Answer before = reader.ask(Kind::kernel_log, std::string(kernel_log_path));
  if (!before.known()) return {before.gap(), before.source()};
  std::vector<KernelLine> lines;
  if (mode == Mode::live) {
    const Answer after = reader.ask(Kind::kernel_log_after, say("{}{}", after_sequence, cut(*before, '\n').first));
    lines = lines_in_excerpt(after.value_or(""));
    for (KernelLine& line : lines) line.during_proof = true;
  }
  append(lines, lines_in_excerpt(*before));
  return {lines, before.source()};
}

}  // namespace gdr
