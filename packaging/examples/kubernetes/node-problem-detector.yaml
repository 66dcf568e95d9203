# A plugin for node-problem-detector: the node condition GPUDirectRDMABroken, with the summary as its message.
# Mount this ConfigMap at /config/gdr-doctor and the host's / at /host, put the binary at the path below, and start
# the detector with --config.custom-plugin-monitor=/config/gdr-doctor/monitor.json.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gdr-doctor-monitor
data:
  monitor.json: |
    {
      "plugin": "custom",
      "source": "gdr-doctor",
      "pluginConfig": {
        "invoke_interval": "5m",
        "timeout": "15s",
        "max_output_length": 80,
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
          "path": "/usr/local/bin/gdr-doctor",
          "args": ["--sysroot", "/host", "--scope", "node", "--format", "line", "--timeout", "10"],
          "timeout": "15s"
        }
      ]
    }
