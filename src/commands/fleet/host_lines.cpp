#include "commands/fleet/host_lines.hpp"

#include "base/phrases.hpp"

namespace gdr {
namespace {

using OwnOutliers = std::vector<const FleetSummary::Outlier*>;

Standing standing_of(const NodeOutcome& outcome, const OwnOutliers& outliers) {
  if (outcome.verdict == Verdict::not_ready) return outcome.uses_gdr ? Standing::job_without_gdr : Standing::not_ready;
  if (outcome.verdict == Verdict::unknown) return Standing::unknown;
  if (!outcome.warnings.empty()) return Standing::warned;
  if (std::ranges::any_of(outliers, &FleetSummary::Outlier::is_less)) return Standing::less;
  if (!outliers.empty()) return Standing::different;
  return outcome.verdict == Verdict::ready ? Standing::ready : Standing::likely_ready;
}

// Removes the outliers that pass the test, and returns them.
template <class Test>
OwnOutliers take_out(OwnOutliers& outliers, Test test) {
  OwnOutliers taken = filter(outliers, test);
  std::erase_if(outliers, test);
  return taken;
}

// What is said of one host.
class HostText {
 public:
  HostText(const NodeOutcome& outcome, OwnOutliers outliers, bool verbose)
      : outcome_(outcome), outliers_(std::move(outliers)), verbose_(verbose) {}

  std::string text() {
    if (!verbose_) drop_repeats();
    Strings parts;
    if (!outcome_.root_cause.empty()) parts.push_back(cause_text());
    if (verbose_ && !outcome_.where.empty()) parts.push_back("at " + outcome_.where);
    for (const auto& [code, subjects] : outcome_.warnings) {
      if (verbose_ || !repeats_the_cause(code)) parts.push_back(warning_text(code, subjects));
    }
    append(parts, outlier_texts(outliers_));
    return join(parts, "; ");
  }

 private:
  // Drops the outliers of a broken node, which mostly follow from its fault; those of a node whose differences from a
  // good one are listed; and a low count of devices where the missing device is named.
  void drop_repeats() {
    const auto says_what_is_gone = [&](const auto* odd) {
      return odd->value == "absent" && outcome_.root_cause == name_of(Code::device_count_low);
    };
    if (outcome_.verdict == Verdict::not_ready) outliers_ = filter(outliers_, says_what_is_gone);
    if (!outcome_.unlike_good_node.empty()) outliers_.clear();
    const auto is_loss_of_a_device = [](const auto* odd) {
      return !odd->subject.empty() && (odd->code == Code::port_down || odd->code == Code::device_count_low);
    };
    const auto is_count = [](const auto* odd) { return is_one_of(odd->fact, {"gpus", "nics", "active ports"}); };
    if (std::ranges::any_of(outliers_, is_loss_of_a_device)) std::erase_if(outliers_, is_count);
  }

  bool repeats_the_cause(const std::string& warning) const {
    const bool is_mere_difference = warning == name_of(Code::differs_from_baseline);
    return warning == outcome_.root_cause || (is_mere_difference && outcome_.verdict == Verdict::not_ready);
  }

  std::string device_list(const Strings& devices) const {
    constexpr std::size_t most = 4;
    if (verbose_ || devices.size() <= most) return join(devices, ", ");
    return say("{} devices", devices.size());
  }

  // Anyone may have edited a report, so its summary is shown without the command that it may end in.
  std::string cause_text() const {
    const bool has_summary = !outcome_.uses_gdr && outcome_.summary.starts_with(outcome_.root_cause + ":");
    std::string text = has_summary ? std::string(cut(outcome_.summary, ';').first.substr(0, longest_summary))
                                   : code_with_title(outcome_.root_cause);
    const Strings& subjects = outcome_.subjects;
    const auto is_named = [&](const std::string& subject) { return contains(text, subject); };
    const bool summary_counts_them = has_summary && subjects.size() > 1 && !verbose_;
    if (subjects.empty() || summary_counts_them || std::ranges::any_of(subjects, is_named)) return text;
    return say("{} ({})", text, device_list(subjects));
  }

  // An outlier that says the same as the warning gives it its figures.
  std::string warning_text(const std::string& code, const Strings& subjects) {
    const auto says_the_same = [&](const auto* odd) { return odd->code && name_of(*odd->code) == code; };
    const Strings figures = outlier_texts(take_out(outliers_, says_the_same));
    if (!figures.empty()) return say("{}: {}", code, join(figures, ", "));
    if (code == name_of(Code::differs_from_baseline) && !outcome_.unlike_good_node.empty())
      return say("{}: {}", code, outcome_.unlike_good_node);
    return subjects.empty() ? code_with_title(code) : say("{} on {}", code, device_list(subjects));
  }

  // Outliers that differ only in their device become one text, so that new firmware on twelve NICs is said once.
  Strings outlier_texts(OwnOutliers outliers) const {
    Strings texts;
    while (!outliers.empty()) {
      const FleetSummary::Outlier& first = *outliers.front();
      const auto is_alike = [&](const auto* odd) {
        return odd->fact == first.fact && odd->value == first.value && odd->majority == first.majority;
      };
      const Strings devices = collect(take_out(outliers, is_alike), [](const auto* odd) { return odd->label; });
      if (first.value == "absent") {
        texts.push_back(say("no {}", first.fact == "device" ? device_list(devices) : first.fact));
        continue;
      }
      const std::string where = first.label.empty() ? "" : " on " + device_list(devices);
      texts.push_back(say("{} {}{} (most: {})", first.fact, first.value, where, first.majority));
    }
    return texts;
  }

  const NodeOutcome& outcome_;
  OwnOutliers outliers_;  // those that have not been said yet
  bool verbose_;
};

}  // namespace

std::string code_with_title(const std::string& name) {
  const auto code = find_code(name);
  return code ? say("{}: {}", name, entry(*code).title) : name;
}

std::vector<HostLine> host_lines(const FleetSummary& summary, bool verbose) {
  const std::vector<OwnOutliers> outliers = summary.outliers_by_node();
  std::vector<HostLine> lines;
  std::map<std::pair<Standing, std::string>, std::size_t> line_of;
  for (std::size_t place = 0; place < summary.nodes.size(); ++place) {
    const NodeOutcome& outcome = *summary.nodes[place].outcome;
    const Standing standing = standing_of(outcome, outliers[place]);
    if (standing >= Standing::likely_ready && !verbose) continue;
    const std::string text = HostText(outcome, outliers[place], verbose).text();
    const auto [line, is_new] = line_of.try_emplace({standing, text}, lines.size());
    if (is_new) lines.push_back({.standing = standing, .text = text});
    lines[line->second].hosts.push_back(summary.nodes[place].host);
  }
  const auto rank = [](const HostLine& line) { return std::pair(line.standing, -std::ssize(line.hosts)); };
  std::ranges::stable_sort(lines, {}, rank);
  return lines;
}

}  // namespace gdr
