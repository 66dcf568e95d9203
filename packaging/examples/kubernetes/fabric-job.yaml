# Proves the rails between four nodes. The report is in the log of the pod with index 0:
#     kubectl logs -l job-name=gdr-fabric,batch.kubernetes.io/job-completion-index=0 --tail=-1
# For another number of nodes, change completions, parallelism and the range in --hosts.
apiVersion: v1
kind: Service
metadata:
  name: gdr-fabric
spec:
  clusterIP: None # it only gives the pods their names
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: gdr-fabric
---
apiVersion: batch/v1
kind: Job
metadata:
  name: gdr-fabric
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 0 # a pod that finds a fault is not run again, and does not end the others
  template:
    metadata:
      labels: &labels
        app.kubernetes.io/name: gdr-fabric
    spec:
      restartPolicy: Never
      subdomain: gdr-fabric
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: *labels
      containers:
        - name: gdr-doctor
          image: gdr-doctor:latest # built from the Containerfile beside this file
          # Pods may start a minute apart while their images are pulled.
          # The user is the container's own, since the config file's would lose IPC_LOCK.
          args: [fabric, --hosts, "gdr-fabric-[0-3].gdr-fabric", --rank, $(JOB_COMPLETION_INDEX), --timeout, "180",
                 --user, "0"]
          env:
            # The pods share no home folder. Only those who may read this Job can learn its UID.
            - name: GDR_DOCTOR_TOKEN
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
          # The same devices, networks and rights as your jobs, or it judges something else.
          resources:
            limits:
              nvidia.com/gpu: 8
              rdma/hca: 1 # the name that your RDMA device plugin gives
          securityContext:
            capabilities:
              add: [IPC_LOCK]
          volumeMounts:
            - {name: config, mountPath: /etc/gdr-doctor.conf, readOnly: true}
            - {name: good-node, mountPath: /etc/gdr-good.json, readOnly: true}
      volumes:
        - name: config
          hostPath: {path: /etc/gdr-doctor.conf, type: FileOrCreate}
        - name: good-node # for a config file that has: like = gdr-good.json
          hostPath: {path: /etc/gdr-good.json, type: FileOrCreate}
