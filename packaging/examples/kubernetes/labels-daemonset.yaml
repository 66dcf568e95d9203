# Labels every GPU node with its verdict, through Node Feature Discovery, so that jobs can ask for nodes that work:
#     nodeSelector: {feature.node.kubernetes.io/gdr-doctor.ready: "true"}
# It only reads the host's files. It takes no GPU, and disturbs no job.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gdr-doctor
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: gdr-doctor
  template:
    metadata:
      labels: *labels
    spec:
      nodeSelector:
        nvidia.com/gpu.present: "true" # as the GPU Operator sets it
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      hostNetwork: true # a RoCE port's addresses can be read only from its own network namespace
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      containers:
        - name: gdr-doctor
          image: gdr-doctor:latest # built from the Containerfile beside this file
          command:
            - /bin/sh
            - -c
            # The labels expire after 20 minutes, so a node whose pod has died loses them.
            - |
              while :; do
                config=/host/etc/gdr-doctor.conf
                memory=/features/.gdr-doctor-memory # Node Feature Discovery skips names that start with a dot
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

                doctor $expected --fail-on never --format labels -o /features/gdr-doctor || exit 1
                sleep 300
              done
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN] # only to read the bridges' ACS registers; without it, ACS is not judged
          volumeMounts:
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
            - {name: features, mountPath: /features}
      volumes:
        - name: host
          hostPath: {path: /}
        - name: features
          hostPath: {path: /etc/kubernetes/node-feature-discovery/features.d, type: DirectoryOrCreate}
