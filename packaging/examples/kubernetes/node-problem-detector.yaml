# A plugin for node-problem-detector: the node condition GPUDirectRDMABroken, with the summary as its message.
# Mount this ConfigMap at /config/gdr-doctor, the host's / at /host, and the host's /var/lib/gdr-doctor, writable, at
# the same path. Put the binary at /usr/local/bin/gdr-doctor, and start the detector with
# --config.custom-plugin-monitor=/config/gdr-doctor/monitor.json.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gdr-doctor-monitor
data:
  check.sh: |
    PATH=$PATH:/usr/local/bin
    config=/host/etc/gdr-doctor.conf
    memory=/var/lib/gdr-doctor/problem-detector
    mkdir -p /var/lib/gdr-doctor
    [ ! $config -nt $memory ] || rm -f $memory
    [ -e $config ] || config=/dev/null
    doctor() { gdr-doctor --sysroot /host --config $config --scope all --timeout 6 "$@"; }
    count() { printf %s "$report" | grep -o "$1" | wc -l; }

    # After a reboot, a dead rail may look as if it never had a cable, and a lost device leaves no trace.
    # So the memory keeps the numbers of rails and GPUs that were seen, as options, with the highest last.
    report=$(doctor --json)
    rails=$(count '"rail":true,[^{]*{"number":[0-9]*,"state":"ACTIVE"')
    [ $(count '"check":"nic.\(ports\|rails\)","status":"fail"') = 0 ] || rails=$((rails + 1))
    [ $(count '"expect_rails":null') = 0 ] || echo --expect-rails=$rails >>$memory
    [ $(count '"expect_gpus":null') = 0 ] || echo --expect-gpus=$(count '"vbios":') >>$memory
    touch $memory && sort -uV -o $memory $memory
    # The options could excuse a fault, so only a node without one is held to them.
    expected=$([ $(count '"verdict":"not-ready"') != 0 ] || cat $memory)

    # The detector takes its message from standard output alone. With -v, the line says where a dead rail is.
    doctor $expected --fail-on fail --format line -v 2>&1
  monitor.json: |
    {
      "plugin": "custom",
      "source": "gdr-doctor",
      "pluginConfig": {
        "invoke_interval": "5m",
        "timeout": "15s",
        "max_output_length": 400,
        "concurrency": 1,
        "enable_message_change_based_condition_update": true
      },
      "conditions": [
        {"type": "GPUDirectRDMABroken", "reason": "GPUDirectRDMALikelyReady", "message": "nothing stands in the way"}
      ],
      "rules": [
        {
          "type": "permanent",
          "condition": "GPUDirectRDMABroken",
          "reason": "GPUDirectRDMANotReady",
          "path": "/bin/sh",
          "args": ["/config/gdr-doctor/check.sh"],
          "timeout": "15s"
        }
      ]
    }
