# One screening job for the Dask operator, which removes its cluster when the job has finished.
# Set the image and the two s3:// URLs, and put the AWS_* variables in the secret `exudask-s3`.
#
# Whoever reaches a Dask scheduler can run code on it, so only this job's pods may connect.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: exudask
spec:
  podSelector: &own-pods
    matchLabels:
      dask.org/cluster-name: exudask
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: *own-pods
---
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: exudask
spec:
  job:
    spec:
      # The same command resumes, so a restart repeats only the batches that were in flight.
      restartPolicy: OnFailure
      activeDeadlineSeconds: 86400 # Or a job that cannot succeed would keep its workers for ever.
      automountServiceAccountToken: false
      volumes: &volumes
        - name: tmp
          emptyDir: {}
      containers:
        - name: job
          image: &image registry.example.org/exudask:0.2.0
          # Status 3 means that the job is done and some files failed, which a restart cannot help.
          command: [bash, -c, 'exudask "$@" || test $? = 3', exudask]
          args: [screen, "s3://photos/archive", -o, "s3://results/store"]
          envFrom: &credentials
            - secretRef:
                name: exudask-s3
          resources:
            requests: {cpu: "1", memory: 4Gi}
          volumeMounts: &mounts
            - name: tmp
              mountPath: /tmp
          securityContext: &confined
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
  cluster:
    spec:
      scheduler:
        spec:
          automountServiceAccountToken: false
          volumes: *volumes
          containers:
            - name: scheduler
              image: *image
              args: [dask, scheduler, --dashboard-address, "127.0.0.1:8787"]
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
              readinessProbe:
                tcpSocket: {port: tcp-comm}
              resources:
                requests: {cpu: 500m, memory: 1Gi}
              volumeMounts: *mounts
              securityContext: *confined
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: exudask
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
      worker:
        replicas: 16
        spec:
          automountServiceAccountToken: false
          volumes: *volumes
          containers:
            - name: worker
              image: *image
              # Dask's own limit would be the container's, divided by all of the node's cores.
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --no-dashboard,
                     --memory-limit, 2GiB]
              envFrom: *credentials
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {memory: 2Gi}
              volumeMounts: *mounts
              securityContext: *confined
