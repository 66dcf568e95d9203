#include "sources/files/scanner.hpp"

#include "base/algorithms.hpp"
#include "base/fields.hpp"
#include "base/launchers.hpp"
#include "base/phrases.hpp"
#include "base/quoting.hpp"
#include "checks/routes/modules.hpp"
#include "os/input_texts.hpp"

namespace gdr::files {
namespace {

constexpr std::string_view bug_report_rule = "____________________________________________";
constexpr std::array output_kinds{&kernel_messages, &lspci_listing, &lspci_tree,     &rdma_devices,
                                  &module_list,     &gpu_matrix,    &firmware_tables};

const OutputKind* kind_opened_by(std::string_view text) {
  const auto* found = std::ranges::find_if(output_kinds, [&](const OutputKind* kind) { return kind->opens(text); });
  return found == output_kinds.end() ? nullptr : *found;
}

bool marks_omission(std::string_view text) {
  return text.size() < 12 &&
         is_one_of(lower(text), {"...", "....", "[...]", "(...)", "<snip>", "[snip]", "\xe2\x80\xa6"});
}

bool is_from_a_job(std::string_view text, bool is_first) {
  if (contains(text, "NCCL ") || contains(text, " UCX ")) return true;
  const auto message = is_first ? recognise(text) : std::nullopt;
  return message && message->program->printer != Printer::kernel;
}

}  // namespace

TextScanner::TextScanner(Shown& shown, std::string name, std::size_t origin)
    : shown_(shown), name_(std::move(name)), origin_(origin) {}

void TextScanner::expect_copy_of(const std::string& path) {
  extent_ = Extent::whole;
  if (path == "/proc/modules") {
    section_ = Section::output;
  } else if (path == "/proc/kallsyms") {
    section_ = Section::symbols;
  } else {
    section_ = is_wanted_copy(path) ? Section::copy : Section::unwanted;
    copied_path_ = path;
  }
}

void TextScanner::feed(std::string_view piece) {
  if (line_end_ == 0 && contains(piece, "\n")) line_end_ = '\n';
  if (line_end_ == 0 && contains(piece, "\r") && !piece.ends_with('\r')) line_end_ = '\r';
  if (line_end_ == 0 && std::ranges::count(piece, '\r') > 1) line_end_ = '\r';
  const char line_end = line_end_ == 0 ? '\n' : line_end_;
  for (auto end = piece.find(line_end); end != piece.npos; end = piece.find(line_end)) {
    if (unfinished_.empty()) {
      take_line(piece.substr(0, end));
    } else {
      take_line(unfinished_.append(piece.substr(0, end)));
      unfinished_.clear();
    }
    piece.remove_prefix(end + 1);
  }
  unfinished_ += piece;
  if (std::ssize(unfinished_) > limits::ticket_line)
    throw OverLimit(say("{}:{}: is longer than the limit of {}", name_, number_ + 1, size_text(limits::ticket_line)));
}

void TextScanner::finish() {
  if (!unfinished_.empty()) take_line(unfinished_);
  // A section of a bug report that no rule follows may have been cut off.
  if (in_bug_report_ && extent_ == Extent::whole) extent_ = Extent::unknown;
  end_section(Section::unwanted);
}

void TextScanner::break_off() {
  extent_ = Extent::part;
  copy_ = {};
  end_section(Section::unwanted);
}

void TextScanner::take_line(std::string_view raw) {
  // No line of a known command is longer, and a longer one would only cost time.
  constexpr std::size_t longest_of_use = 8 * KiB;
  ++number_;
  const bool is_skipped = section_ == Section::unwanted && !raw.empty() && !contains("_*/E", raw.substr(0, 1));
  if (is_skipped && prefix_.empty()) return;
  raw = raw.substr(0, longest_of_use);
  std::string cleaned;
  if (raw.find('\x1b') != raw.npos || raw.find(no_break_space[0]) != raw.npos) {
    cleaned = replace_all(without_escapes(raw), no_break_space, " ");
    raw = cleaned;
  }
  raw = without_bom(raw);
  if (!prefix_.empty() && raw.starts_with(trim(prefix_))) raw.remove_prefix(std::min(prefix_.size(), raw.size()));
  take_clean_line({.raw = raw, .text = trim(raw), .file = name_, .number = number_, .origin = origin_});
}

void TextScanner::take_clean_line(Line line) {
  if (take_report_structure(line)) return;
  const auto prompt = section_ == Section::copy && !in_bug_report_ ? parse_prompt(line.text) : std::nullopt;
  if (prompt && extent_ != Extent::whole) {
    start_command(*prompt, line);
  } else if (section_ == Section::copy) {
    constexpr std::size_t longest_copy = 64 * KiB;
    if (!copy_ && !line.text.empty()) copy_ = {"", line};
    if (copy_ && copy_.value.size() < longest_copy) copy_.value.append(line.text).push_back('\n');
    ++lines_of_node_;
  } else if (section_ == Section::symbols) {
    take_symbol(line);
  } else if (section_ == Section::output) {
    take_output(line);
  } else if (section_ == Section::pasted) {
    take_pasted(line);
  }
}

// A bug report's sections start with a rule. A file's then has "*** PATH" and "*** ls: ...", and a command's the
// command.
bool TextScanner::take_report_structure(const Line& line) {
  const std::string_view text = line.text;
  if (text == bug_report_rule) {
    end_section(Section::awaited);
    in_bug_report_ = true;
    return true;
  }
  if (!in_bug_report_ || text.empty()) return false;
  if (text.starts_with("*** ls: ")) return true;
  if (text.starts_with("*** /")) {
    end_section(Section::unwanted);
    expect_copy_of(replace_all(std::string(text.substr(4)), "/./", "/"));
  } else if (text.starts_with("End of NVIDIA bug report")) {
    end_section(Section::pasted);
    in_bug_report_ = false;
  } else if (text.starts_with("Start of NVIDIA bug report") ||
             text.starts_with("PCI devices configuration space dump")) {
    end_section(Section::output);
  } else if (section_ == Section::awaited && parse_prompt(text)) {
    // The rule was a person's.
    in_bug_report_ = false;
    start_command(*parse_prompt(text), line);
  } else if (section_ == Section::awaited || (text.starts_with("/") && section_ != Section::copy)) {
    const TypedCommand command = parse_command(text);
    if (!command.is_known && section_ == Section::awaited && kind_opened_by(text)) {
      section_ = Section::output;
      return false;
    }
    end_section(command.is_known ? Section::output : Section::unwanted);
    extent_ = command.extent == Extent::part ? Extent::part : Extent::whole;
  } else {
    return false;
  }
  return true;
}

void TextScanner::take_pasted(Line line) {
  if (take_output(line) || line.text.empty()) return;
  if (const auto prompt = parse_prompt(line.text)) {
    start_command(*prompt, line);
  } else if (marks_omission(line.text)) {
    extent_ = Extent::part;
  } else if (is_from_a_job(line.text, lines_of_job_ == 0 && lines_of_node_ == 0)) {
    ++lines_of_job_;
  } else if (adopt_prefix(line)) {
    take_pasted(line);
  }
}

bool TextScanner::take_output(const Line& line) {
  bool taken = parser_ && parser_->take(line);
  if (!taken && !line.text.empty()) {
    taken = take_lone_line(shown_, line);
    if (const OutputKind* kind = taken ? nullptr : kind_opened_by(line.text)) {
      end_output();
      parser_ = kind->start(shown_);
      taken = parser_->take(line);
    }
  }
  if (taken) ++lines_of_node_;
  return taken;
}

// "> " or "gpu001: " counts as a prefix once a line that is known has come behind it.
bool TextScanner::adopt_prefix(Line& line) {
  const bool is_quoted = line.raw.starts_with('>');
  const std::size_t length =
      is_quoted ? line.raw.substr(0, line.raw.find_first_not_of("> ")).rfind('>') + 1 : label_length(line.raw);
  const std::string_view rest = line.raw.substr(length);
  const std::string_view text = trim(rest);
  const bool is_known = kind_opened_by(text) || text.starts_with("NVRM version: ") || (is_quoted && parse_prompt(text));
  if (length == 0 || line.raw.starts_with('[') || !is_known) return false;
  prefix_ = line.raw.substr(0, length);
  const std::string_view host = is_quoted ? "" : host_in_prefix(line.raw);
  if (!host.empty()) shown_.identify(shown_.host, {cut(host, '.').first, line}, "the host's name");
  line.raw = rest;
  line.text = text;
  return true;
}

void TextScanner::take_symbol(const Line& line) {
  if (!shown_.symbols && contains(line.text, " T ")) shown_.symbols = {"", line};
  for (const char* name : {peer_api_symbol, dmabuf_symbol}) {
    if (!contains(line.text, name)) continue;
    Fields found(shown_.symbols.value);
    found.set(name, "present");
    shown_.symbols = {found.encode(), line};
  }
}

void TextScanner::start_command(const TypedCommand& command, const Line& line) {
  // A listing that a prompt both opens and closes is all that the command printed.
  if (follows_prompt_ && extent_ == Extent::unknown) extent_ = Extent::whole;
  end_section(Section::pasted);
  extent_ = command.extent;
  follows_prompt_ = command.is_known || command.copied_file == "/proc/modules";
  if (!command.host.empty()) shown_.identify(shown_.host, {command.host, line}, "the host's name");
  if (!is_wanted_copy(command.copied_file)) return;
  section_ = Section::copy;
  copied_path_ = command.copied_file;
}

void TextScanner::end_output() {
  const std::unique_ptr<OutputParser> parser = std::move(parser_);
  if (!parser) return;
  parser->finish(extent_);
  // Another command's output follows, with no prompt of its own.
  if (section_ == Section::pasted) extent_ = Extent::unknown;
  follows_prompt_ = false;
}

void TextScanner::end_section(Section next) {
  end_output();
  const Stated copy = std::exchange(copy_, {});
  const bool is_complaint = copy.value.starts_with("cat: ");
  if (copy && !is_complaint) take_copy(shown_, copied_path_, copy, {.file = name_, .number = number_});
  section_ = next;
  extent_ = Extent::unknown;
}

}  // namespace gdr::files
