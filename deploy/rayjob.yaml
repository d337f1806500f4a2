# For KubeRay 1.7. Set the image (twice), the bucket, and a service account that can write to it.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: pacwire
spec:
  # To run your own command, add it: ... tradeoff s3://YOUR-BUCKET/table.csv --label outcome
  entrypoint: sh /opt/pacwire/deploy/job.sh s3://YOUR-BUCKET/pacwire
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60
  activeDeadlineSeconds: 14400 # after four hours the job fails, and its cluster is removed
  backoffLimit: 1 # a second cluster resumes from the bucket
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2 # Ray would choose it anyway, but KubeRay sets the pods up for it only if told
      idleTimeoutSeconds: 60
    headGroupSpec:
      # The job is submitted through this service, which is reachable only inside Kubernetes.
      serviceType: ClusterIP
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          serviceAccountName: pacwire
          containers:
            - name: ray-head
              image: pacwire:0.1.0
              resources:
                requests: { cpu: "1", memory: 4Gi }
                limits: { cpu: "2", memory: 4Gi }
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 1
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-worker
                image: pacwire:0.1.0
                resources:
                  requests: { cpu: "4", memory: 8Gi }
                  limits: { cpu: "4", memory: 8Gi }
