# A pod that starts only where GPUDirect RDMA is not known to be broken.
# The summary is the init container's termination message, in `kubectl describe pod`; its log has the full report.
apiVersion: v1
kind: Pod
metadata:
  name: training
spec:
  restartPolicy: Never
  initContainers:
    - name: gdr-doctor
      image: gdr-doctor:latest # built from the Containerfile beside this file
      command:
        - /bin/sh
        - -c
        - |
          gdr-doctor capture --user "$(id -u)" --no-redact -o /dev/shm/run.json || exit 0
          gdr-doctor --from /dev/shm/run.json
          gdr-doctor --from /dev/shm/run.json --fail-on fail --format line -o /dev/termination-log
          [ $? -ne 1 ]
      # The same devices and rights as the job, or it judges something else.
      resources: &devices
        limits:
          nvidia.com/gpu: 8
          rdma/hca: 1 # the name that your RDMA device plugin gives
      securityContext: &rights
        capabilities:
          add: [IPC_LOCK]
      volumeMounts:
        - {name: config, mountPath: /etc/gdr-doctor.conf, readOnly: true}
        - {name: good-node, mountPath: /etc/gdr-good.json, readOnly: true}
  containers:
    - name: training
      image: your-training-image
      resources: *devices
      securityContext: *rights
  volumes:
    - name: config
      hostPath: {path: /etc/gdr-doctor.conf, type: FileOrCreate}
    - name: good-node # for a config file that has: like = gdr-good.json
      hostPath: {path: /etc/gdr-good.json, type: FileOrCreate}
