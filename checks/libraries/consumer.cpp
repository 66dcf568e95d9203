#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "checks/libraries/setting_findings.hpp"

namespace gdr {
namespace {

// A virtual function counts as its rail. Nothing is reported here while a rail is unusable or missing.
std::optional<Finding> front_end_in_use(const Facts& facts, const Library& library, const Consumer& consumer) {
  const Plan& plan = facts.plan;
  const auto is_usable = [&](const Nic* rail) { return plan.is_usable(*rail); };
  if (plan.rails.empty() || !std::ranges::all_of(plan.rails, is_usable) || !plan.missing_rails.empty()) return {};
  const auto lacking_from = [](const Nics& nics, const Nics& others) {
    const auto listed = collect(others, [](const Nic* other) { return other->uplink(); });
    const std::set<std::string> uplinks(listed.begin(), listed.end());
    return checks::nic_names(filter(nics, [&](const Nic* nic) { return !uplinks.contains(nic->uplink()); }));
  };
  const std::set<std::string> names(consumer.nics.begin(), consumer.nics.end());
  const Nics used = filter(plan.usable, [&](const Nic* nic) { return names.contains(nic->name); });
  const Strings front_end = lacking_from(used, plan.all_rails);
  if (front_end.empty()) return {};
  const bool leaves_a_rail = !lacking_from(plan.rails, used).empty();
  return Finding{
      .code = Code::front_end_nic,
      .status = leaves_a_rail ? Status::warn : checks::note_unless_required(facts, library.name),
      .scope = Scope::process,
      .confidence = Confidence::suspected,
      .subjects = front_end,
      .message = say("{} will send GPU memory through {}, which seems to be for the front end and not a rail.",
                     library.title, some_of(front_end)),
      .evidence = {{"rails", some_of(checks::nic_names(plan.all_rails), 16)}},
      .fix = {.steps = {"# Keep jobs on the rails:", library.keep_to_rails(facts),
                        "# If that NIC is a rail, name all rails with --nic."}},
      .headline = say("{} uses a front-end NIC", library.title)};
}

Finding known_defect(const Facts& facts, const Library& library, const std::string& version, const Defect& defect) {
  return {.code = Code::library_defect,
          .status = Status::warn,
          .scope = checks::library_scope(facts.node),
          .confidence = Confidence::suspected,
          .subjects = {std::string(library.name)},
          .message = std::string(defect.what),
          .evidence = {{"installed version", version}, {"reported in", std::string(defect.source)}},
          .fix = {.steps = {say("# Update {} to {} or later where the job runs.", cut(library.soname, '.').first,
                                defect.mended_in)}},
          .headline = say("{} {} has a known fault", cut(library.soname, '.').first, version)};
}

void add_common_findings(const Facts& facts, const Library& library, Consumer& consumer) {
  for (const Defect& defect : library.defects) {
    if (LibraryVersion(consumer.version).has(defect) && defect.fits(facts))
      consumer.findings.push_back(known_defect(facts, library, consumer.version, defect));
  }
  if (!library.keep_to_rails || consumer.uses_gdr == UsesGdr::no) return;
  if (const auto finding = front_end_in_use(facts, library, consumer)) consumer.findings.push_back(*finding);
}

}  // namespace

std::vector<Consumer> assess_libraries(const Facts& facts) {
  std::vector<Consumer> consumers;
  for (const Library* library : libraries()) {
    if (!library->assess) continue;
    Consumer& consumer = consumers.emplace_back(library->assess(facts));
    consumer.name = library->name;
    consumer.title = library->title;
    consumer.check = library->checks.front()->id;
    if (library->version) consumer.version = library->version(facts);
    if (consumer.wanted) add_common_findings(facts, *library, consumer);
  }
  return consumers;
}

std::string Consumer::summary() const {
  if (!wanted)
    return uses_gdr == UsesGdr::no ? say("optional, and not set up: {}", reason) : "optional, and not set up";
  const char* how = basis == Basis::measured ? " (measured)" : "";
  if (uses_gdr == UsesGdr::no)
    return say("{} not use GDR{}: {}", basis == Basis::measured ? "did" : "will", how, reason);
  if (uses_gdr == UsesGdr::partly) return say("uses GDR only in part{}: {}", how, reason);
  const std::string through =
      uses_gdr == UsesGdr::yes && basis == Basis::predicted && !nics.empty() ? "; uses " + some_of(nics) : "";
  return say("{}{}{} {}{}", name_of(uses_gdr), how, uses_gdr == UsesGdr::yes ? "," : ":", reason, through);
}

void Consumer::close(Code blocker) {
  if (basis == Basis::measured) {
    if (uses_gdr != UsesGdr::yes) add_once(causes, blocker);
    return;
  }
  uses_gdr = UsesGdr::no;
  reason = say("there is no route to GPU memory ({})", name_of(blocker));
  causes = {blocker};
  nics.clear();
  way_round.clear();
}

}  // namespace gdr
