# shellcheck shell=bash
# Runs gdr-doctor and reads its JSON report, with no more than grep and sed. Keep it beside gdr-common.sh.

# Runs gdr-doctor with these options. Sets $report to its JSON, $summary, and $verdict, which is empty without a report.
run_doctor() {
  report=$("$GDR_DOCTOR" --fail-on never --json "$@" 2>&1)
  # shellcheck disable=SC2034 # for the scripts that source this one
  verdict=$(report_field verdict) summary=$(report_field summary)
}

report_field() {
  [[ $report =~ \"$1\":\"([^\"]*)\" ]] && echo "${BASH_REMATCH[1]}"
}

# Prints the replacement for each match of the pattern in the report.
report_matches() {
  grep -oE "$1" <<<"$report" | sed -E "s/$1/$2/"
}

site_expects_rails() { [[ $report =~ \"expect_rails\":[0-9] ]]; }

# Prints the code and the check of each finding that fails.
failures() { report_matches '"code":"([^"]*)","check":"([^"]*)","status":"fail"' '\1 \2'; }

# Whether the report has a failure with one of these codes, from a check whose id matches the second pattern.
report_fails_with() { failures | grep -qxE "($1) ${2:-.*}"; }

# A fault of a module or a library names every device, and any live run shows whether it is gone. A dead rail has a test
# of its own.
NOT_OF_ONE_DEVICE='peermem-.*|dmabuf-(library-too-old|kernel-unsupported)|driver-(proprietary|not-built)'
NOT_OF_ONE_DEVICE+='|cuda-(library-.*|driver-mismatch)|uverbs-not-loaded|verbs-library-missing|port-down'

# Whether this device must be tried again by name, because a finding that fails is about it.
failure_names() {
  report_matches '"code":"([^"]*)",[^[{]*"status":"fail",[^[{]*"subjects":\[([^]]*)' '\1 \2' |
    grep -vE "^($NOT_OF_ONE_DEVICE) " | grep -qF "\"$1\""
}

# Prints where a technician finds the NICs of the first finding that fails and says so.
where_it_fails() {
  report_matches '"status":"fail",[^[{]*"subjects":\[[^]]*\],"where":"([^"]*)"' '\1' | head -n 1
}

# Prints the PCI address of each GPU on the bus.
gpus() { report_matches '\{"pci":"([^"]*)","name":[^{]*"index":' '\1'; }

gpus_on_bus() { gpus | wc -l; }

failed_gpus() {
  local address
  for address in $(gpus); do
    ! failure_names "$address" || echo "$address"
  done
}

# Prints the name, the PCI address and the port's state of each rail.
rails() {
  report_matches '\{"name":"([^"]*)","pci":"([^"]*)",[^{]*"rail":true,[^{]*\{"number":[0-9]+,"state":"([^"]*)"' '\1 \2 \3'
}

# Prints the chosen pairs on which something failed, as GPU+NIC. A route that is only not set up does not count.
failed_pairs() {
  local pair='^\{"gpu":"([^"]*)","nic":"([^"]*)".*"selected":true.*"status":"fails".*'
  local pairs=${report#*\"pairs\":} opening='{"gpu":' gpu nic
  sed -nE "s/$pair/\\1 \\2/p" <<<"${pairs//"$opening"/$'\n'$opening}" | while read -r gpu nic; do
    ! { failure_names "$gpu" || failure_names "$nic"; } || echo "$gpu+$nic"
  done
}
