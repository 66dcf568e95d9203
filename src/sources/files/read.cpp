// Goes through the given files, archives and folders, and hands each text that may be of use to a scanner.
#include <cstring>

#include "base/algorithms.hpp"
#include "base/phrases.hpp"
#include "os/input_texts.hpp"
#include "sources/files/scanner.hpp"
#include "sources/files/ticket.hpp"

namespace gdr {
namespace files {
namespace {

// A member of a sosreport, or of another copy of a node's folders.
struct TreeMember {
  std::string root;  // the folders above the copy
  std::string path;  // as on the node: "/proc/modules", "/sos_commands/pci/lspci_-nnvv"
};

std::optional<TreeMember> in_copied_tree(const std::string& member) {
  Strings parts = split(member, "/");
  std::erase(parts, ".");
  const auto is_report = [](const std::string& part) { return part.starts_with("sosreport-"); };
  const auto is_top = [](const std::string& part) {
    return part.starts_with("sos_") ||
           is_one_of(part, {"proc", "sys", "etc", "var", "usr", "run", "boot", "lib", "dev"});
  };
  if (parts.size() < 2) return std::nullopt;
  const auto last = parts.end() - 1;
  auto top = std::find_if(parts.begin(), last, is_report);
  if (top != last) {
    ++top;
  } else {
    const auto latest_top = std::min(parts.begin() + 2, last);
    top = std::find_if(parts.begin(), latest_top, is_top);
    if (top == latest_top) return std::nullopt;
  }
  return TreeMember{join({parts.begin(), top}, "/"), "/" + join({top, parts.end()}, "/")};
}

bool is_wanted_output(std::string_view path) {
  const auto starts_so = [&](std::string_view start) { return path.starts_with(say("/sos_commands/{}", start)); };
  if (!path.starts_with("/sos_commands/")) return false;
  return is_one_of(base_name(path), {"lsmod", "dmesg", "uname_-a", "ibstat", "dmidecode", "nvidia-smi_topo_-m",
                                     "udevadm_info_--export-db"}) ||
         std::ranges::any_of(std::array{"pci/lspci", "infiniband/ibv_devinfo"}, starts_so);
}

bool is_wanted_member(const std::string& member) {
  const auto in_tree = in_copied_tree(member);
  if (!in_tree) return true;
  const std::string& path = in_tree->path;
  return is_wanted_output(path) || is_wanted_copy(path) || is_one_of(path, {"/proc/modules", "/proc/kallsyms"});
}

// Keeps a text for as long as it may prove to be a capture or a report.
class OwnFormat {
 public:
  // Returns true once it is plain that the text is nothing for a scanner.
  bool feed(const InputText& input, std::string_view piece) {
    if (is_empty()) is_json_ = trim(piece).starts_with('{');
    names_schema_ = names_schema_ || holds(piece, "gdr-doctor.capture/") || holds(piece, "gdr-doctor.report/");
    too_large_ = too_large_ || std::ssize(text_) + std::ssize(piece) > limit();
    if (too_large_ && fits())
      throw OverLimit(say("{}: is larger than the limit of {}", input.name, size_text(limit())));
    if (!too_large_) text_ += piece;
    return is_json_ || names_schema_;
  }

  bool fits() const { return names_schema_ || (is_json_ && !is_job_log()); }
  // As a container's runtime stores it.
  bool is_job_log() const {
    return is_json_ && !names_schema_ && holds(std::string_view(text_).substr(0, MiB), "NCCL ");
  }
  bool is_empty() const { return trim(text_).empty(); }
  std::string take_text() { return std::move(text_); }

 private:
  static bool holds(std::string_view text, std::string_view part) {
    return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
  }
  std::int64_t limit() const { return is_json_ ? limits::capture : limits::report; }

  std::string text_;
  bool is_json_ = false;
  bool names_schema_ = false;
  bool too_large_ = false;
};

class TicketReader {
 public:
  explicit TicketReader(const Strings& paths) : is_single_(paths.size() == 1) {
    for (const std::string& path : paths) read_path(path);
  }

  GivenFiles result() {
    if (own_text_ && !has_node_ && left_out_.empty())
      return {.kind = GivenFiles::Kind::own_format, .text = std::move(*own_text_)};
    if (!has_node_ && !job_logs_.empty()) return {.kind = GivenFiles::Kind::job_logs};
    if (!has_node_) return {.kind = GivenFiles::Kind::unknown, .text = some_of(left_out_)};
    for (const std::string& log : job_logs_) left_out_.push_back(log + ": is a job's log, for gdr-doctor job --log");
    for (const std::string& reason : left_out_) shown_.note("Left out " + reason);
    return {.ticket = make_ticket(std::move(shown_))};
  }

 private:
  void read_path(const std::string& path) {
    const std::size_t texts_before = texts_;
    roots_.clear();
    loose_members_.clear();
    try {
      visit_texts(path, {.wants = is_wanted_member, .take = [&](const InputText& text) { read_text(text); }});
      if (texts_ == texts_before) left_out_.push_back(path + ": holds no file that gdr-doctor knows");
    } catch (const Refusal& refusal) {
      if (is_single_ && dynamic_cast<const OverLimit*>(&refusal)) throw;
      add_once(left_out_, refusal.what());
    }
    // A sosreport's folder has a few files of its own beside the copy.
    if (roots_.empty()) append(left_out_, loose_members_);
  }

  void read_text(const InputText& text) {
    ++texts_;
    try {
      if (const auto member = in_copied_tree(text.member)) {
        read_tree_member(text, *member);
      } else {
        read_loose_text(text);
      }
    } catch (const OverLimit&) {
      throw;
    } catch (const Refusal& refusal) {
      left_out_.emplace_back(refusal.what());
    }
  }

  void scan(const InputText& text, TextScanner& scanner, const TakePiece& feed) {
    try {
      text.read(feed);
    } catch (const Refusal&) {
      scanner.break_off();
      has_node_ = has_node_ || (scanner.lines_of_node() > 0 && !scanner.is_job_log());
      throw;
    }
    scanner.finish();
  }

  void read_tree_member(const InputText& text, const TreeMember& member) {
    const std::size_t origin = roots_.try_emplace(member.root, texts_).first->second;
    // The path within a sosreport is enough to find the line by, and the whole would fill a line of the report.
    const bool is_only_tree = is_single_ && roots_.size() == 1;
    TextScanner scanner(shown_, is_only_tree ? member.path.substr(1) : text.name, origin);
    if (is_wanted_output(member.path)) {
      scanner.expect_whole_output();
    } else {
      scanner.expect_copy_of(member.path);
    }
    scan(text, scanner, [&](std::string_view piece) { scanner.feed(piece); });
    has_node_ = has_node_ || scanner.lines_of_node() > 0;
  }

  void read_loose_text(const InputText& text) {
    Shown before = shown_;
    TextScanner scanner(shown_, text.name, texts_);
    OwnFormat own;
    scan(text, scanner, [&](std::string_view piece) {
      if (!own.feed(text, piece)) scanner.feed(piece);
    });
    // What a job's log quotes may be of any of its hosts.
    if (own.fits() || scanner.is_job_log()) shown_ = std::move(before);
    if (own.fits() && is_single_ && !own_text_) {
      own_text_ = own.take_text();
    } else if (own.fits()) {
      left_out_.push_back(text.name + ": is a capture, a report or other JSON, which cannot be added to other files");
    } else if (scanner.is_job_log() || own.is_job_log()) {
      job_logs_.push_back(text.name);
    } else if (scanner.lines_of_node() > 0) {
      has_node_ = true;
    } else if (loose_members_.size() < limits::ticket_entries) {
      loose_members_.push_back(say(
          "{}: {}", text.name,
          own.is_empty() ? "is empty" : "is not a gdr-doctor capture, a job's log or the output of a known command"));
    }
  }

  bool is_single_;
  Shown shown_;
  std::size_t texts_ = 0;
  bool has_node_ = false;
  std::optional<std::string> own_text_;
  Strings job_logs_;
  Strings left_out_;
  // Of the path that is being read.
  std::map<std::string, std::size_t> roots_;  // the origin of each copied tree
  Strings loose_members_;                     // that are of no use
};

}  // namespace
}  // namespace files

GivenFiles read_given_files(const Strings& paths) { return files::TicketReader(paths).result(); }

}  // namespace gdr
