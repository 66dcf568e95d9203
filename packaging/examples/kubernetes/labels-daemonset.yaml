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
              config=/host/etc/gdr-doctor.conf
              [ -e $config ] || config=/dev/null
              while gdr-doctor --sysroot /host --config $config --scope node --fail-on never \
                  --format labels -o /features/gdr-doctor; do
                sleep 300
              done
              exit 1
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
