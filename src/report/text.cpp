// The report that a person reads: a row for each area, the details of what is wrong, and the verdict last.
#include <utility>

#include "gdr/base/phrases.hpp"
#include "gdr/base/quoting.hpp"
#include "report/finding_text.hpp"

namespace gdr {
namespace {

class TextReport {
 public:
  TextReport(const Report& report, const Style& style)
      : report_(report), facts_(*report.facts), verbose_(style.verbose), page_(style) {}

  std::string render() {
    verbose_ ? every_check() : areas();
    if (verbose_) calls();
    bandwidth();
    for (const Finding& finding : report_.findings) {
      const bool matters = finding.status >= Status::unknown && finding.code != Code::acs_unreadable;
      if (&finding != report_.root_cause() && ((matters && !lacks_gpus()) || verbose_)) details(finding);
    }
    if (const Finding* root = report_.root_cause()) details(*root);
    verdict();
    return page_.text();
  }

 private:
  // Nothing else is worth reading then.
  bool lacks_gpus() const { return report_.root_cause() && report_.root_cause()->code == Code::no_gpu; }

  static Tone tone(Status status) {
    constexpr std::array tones{Tone::faint, Tone::good, Tone::plain, Tone::caution, Tone::caution, Tone::bad};
    return tones.at(static_cast<std::size_t>(status));
  }

  void row(Status status, std::string_view name, std::string_view text) {
    const std::string label = status == Status::pass   ? "ok"
                              : status >= Status::warn ? upper(name_of(status))
                                                       : std::string(name_of(status));
    const std::size_t name_width = verbose_ ? 21 : 10;
    bool first = true;
    for (const std::string& part : wrap(printable(text), Page::width - 8 - name_width)) {
      page_.line(say("{:8}", first ? label : ""), first ? tone(status) : Tone::plain,
                 say("{:{}}{}", first ? name : "", name_width, part));
      first = false;
    }
  }

  void every_check() {
    for (const CheckReport& line : report_.checks)
      row(line.status, line.check->id,
          line.summary.empty() || line.status > Status::info ? line.check->title : line.summary);
  }

  void areas() {
    std::vector<std::string_view> names;
    for (const CheckReport& line : report_.checks) add_once(names, line.check->area);
    std::vector<std::pair<std::string, Strings>> skipped;
    for (const std::string_view name : names) {
      const auto why = area(name);
      if (!why) continue;
      const auto same = std::ranges::find(skipped, *why, &std::pair<std::string, Strings>::first);
      (same == skipped.end() ? skipped.emplace_back(*why, Strings{}) : *same).second.emplace_back(name);
    }
    if (lacks_gpus()) return;
    for (const auto& [why, members] : skipped)
      page_.paragraph("skip    ", say("{}: {}", some_of(members), why), Tone::faint);
  }

  // Returns why, where the area has nothing to show because its checks were skipped.
  std::optional<std::string> area(std::string_view name) {
    const bool library = is_one_of(name, {"nccl", "ucx", "ibgda"});
    Strings seen;
    Status status = Status::pass;
    std::optional<std::string> skipped;
    std::vector<const Finding*> alarms;
    for (const CheckReport& line : report_.checks) {
      if (line.check->area != name) continue;
      const bool main_proof = line.check->id == "proof.transfer";
      if (line.status == Status::skip && (!skipped || main_proof)) skipped = line.summary;
      if (line.status != Status::skip && !line.summary.empty() &&
          (line.status <= Status::info || library || main_proof)) {
        seen.push_back(line.summary);
        if (line.status > Status::pass || (library && !line.summary.starts_with("yes"))) status = Status::info;
      }
      for (const Finding& finding : report_.findings) {
        const auto same = [&](const Finding* other) {
          return other->code == finding.code && other->status == finding.status;
        };
        if (finding.check == line.check->id && finding.status >= Status::unknown && std::ranges::none_of(alarms, same))
          alarms.push_back(&finding);
      }
    }
    for (const Finding* finding : alarms)
      row(finding->status, name, say("{}: {}", name_of(finding->code), entry(finding->code).title));
    if (alarms.empty()) {
      row(status, name, join(seen, "; "));
    } else if (!seen.empty()) {
      page_.paragraph(std::string(18, ' '), join(seen, "; "));
    }
    return seen.empty() && alarms.empty() ? skipped : std::nullopt;
  }

  void calls() {
    page_.gap();
    for (const PairState& pair : facts_.pairs) {
      if (!pair.selected) continue;
      const PairTrial& trial = facts_.trial(pair);
      page_.paragraph(
          say("{} x {}  ", pair.gpu->pci, pair.nic->name),
          say("{}; host {}; dma-buf {}; peermem {}", pair.distance ? name_of(*pair.distance) : "no distance",
              trial.host.text(), trial.routes[Route::dmabuf].text(), trial.routes[Route::peermem].text()));
    }
    const Strings failed = collect(facts_.trials.failed_calls,
                                   [](const CallResult& result) { return say("{}: {}", result.call, result.text()); });
    if (!failed.empty()) page_.paragraph("Errors, expected ones included: ", join(failed, "; "));
  }

  void bandwidth() {
    bool any = false;
    for (const PairState& pair : facts_.pairs) {
      const auto& rates = facts_.trial(pair).bandwidth;
      if (!rates) continue;
      if (!std::exchange(any, true)) {
        page_.gap();
        page_.line(say("{:30}{:>10}{:>10}{:>10}", "Loopback Gb/s (not line rate)", "to GPU", "from GPU", "host"),
                   Tone::strong);
      }
      page_.line(say("{:30}{:10.4g}{:10.4g}{:10.4g}", say("{} x {}", pair.gpu->pci, pair.nic->name),
                     gigabits(rates->to_gpu), gigabits(rates->from_gpu), gigabits(rates->host)));
    }
  }

  // GPUs, then NICs, then the rest, and a few of each.
  std::string subjects(const Finding& finding) const {
    std::map<int, Strings> kinds;
    for (const std::string& subject : finding.subjects) {
      const bool gpu = std::ranges::count(facts_.node.gpus, subject, &Gpu::pci) > 0;
      kinds[gpu ? 0 : parse_pci_address(subject) ? 2 : 1].push_back(subject);
    }
    return join(collect(kinds,
                        [&](const auto& kind) {
                          return some_of(kind.second, verbose_ ? 64 : kinds.size() > 1 ? 1 : 3);
                        }),
                "; ");
  }

  void details(const Finding& finding) {
    const bool root = &finding == report_.root_cause();
    constexpr std::array kinds{"", "", "Note", "Unknown", "Warning", "Also failing"};
    const std::string heading = !root ? kinds.at(static_cast<std::size_t>(finding.status))
                                : report_.verdict == Verdict::not_ready
                                    ? say("Root cause ({})", name_of(finding.confidence))
                                    : "Why unknown";
    page_.gap();
    page_.line(say("{}: {}", heading, name_of(finding.code)), root ? tone_of(report_.verdict) : tone(finding.status));
    page_.paragraph("  ", finding.message);
    const auto unnamed =
        filter(finding.subjects, [&](const std::string& subject) { return !contains(finding.message, subject); });
    if (!unnamed.empty()) page_.paragraph("  On:   ", subjects(finding));
    const std::size_t shown =
        verbose_ ? finding.evidence.size() : std::min<std::size_t>(finding.evidence.size(), root ? 3 : 1);
    for (std::size_t i = 0; i < shown; ++i)
      page_.paragraph(i == 0 ? "  Seen: " : "        ",
                      say("{}: {}", finding.evidence[i].source, finding.evidence[i].value));
    // The dearer route's fix is the root cause's other way out.
    if (finding.secondary && finding.status == Status::fail && !root && !verbose_) return;
    print_fix(page_, finding.fix);
  }

  void verdict() {
    page_.gap();
    const std::string label = replace_all(upper(name_of(report_.verdict)), "-", " ") + "  ";
    if (const Finding* root = report_.root_cause()) {
      page_.paragraph(label, say("{}: {}", name_of(root->code), entry(root->code).title), tone_of(report_.verdict));
      return page_.line(std::string(label.size(), ' '), Tone::plain,
                        say("more: gdr-doctor explain {}", name_of(root->code)));
    }
    const auto warnings =
        static_cast<std::size_t>(std::ranges::count(report_.findings, Status::warn, &Finding::status));
    const std::string gpus = counted(facts_.plan.gpus.size(), "GPU");
    const std::string text = report_.verdict == Verdict::ready ? say("GPUDirect RDMA works on {}", gpus)
                             : facts_.live() ? say("GPU memory registers on {}; no transfer is possible on EFA", gpus)
                                             : say("nothing seen stands in the way of {}; no transfer was tried", gpus);
    page_.paragraph(label, warnings == 0 ? text : say("{}; {} above", text, counted(warnings, "warning")), Tone::good);
  }

  const Report& report_;
  const Facts& facts_;
  bool verbose_;
  Page page_;
};

}  // namespace

std::string report_line(const Report& report, const Style& /*style*/) { return report.summary + "\n"; }

std::string report_text(const Report& report, const Style& style) { return TextReport(report, style).render(); }

}  // namespace gdr
