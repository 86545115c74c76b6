# A nightly build under the Kubeflow Spark operator. Set the image, the source and the lake, then:
#
#   kubectl create secret generic photogist-s3 --from-literal=AWS_REGION=... \
#       --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
#   kubectl apply --filename deploy/kubernetes.yaml
apiVersion: sparkoperator.k8s.io/v1beta2
kind: ScheduledSparkApplication
metadata:
  name: photogist
spec:
  schedule: "0 2 * * *"
  timeZone: UTC
  # The lake's lock would reject a concurrent build, so do not start its pods.
  concurrencyPolicy: Forbid
  successfulRunHistoryLimit: 3
  failedRunHistoryLimit: 3
  template:
    type: Python
    mode: cluster
    sparkVersion: "4.3.0"
    image: registry.example.com/photogist:0.1.0
    mainApplicationFile: local:///opt/photogist/environment/jobs/build.py
    arguments:
      - s3://photos/corpus
      - --lake=s3://photos/lake
      - --config=/opt/photogist/environment/conf/cluster.toml
    # A retry reuses the features that were already extracted.
    restartPolicy:
      type: OnFailure
      onFailureRetries: 2
      onFailureRetryInterval: 300
      onSubmissionFailureRetries: 2
      onSubmissionFailureRetryInterval: 60
    driver:
      cores: 2
      memory: 4g
      # The topic network is fitted in the driver's Python process, outside the JVM heap.
      memoryOverhead: 8g
      # The account must be allowed to create executor pods. The operator's Helm chart creates this one.
      serviceAccount: spark-operator-spark
      # Only the driver needs the secret: it sends the variables with each task.
      envFrom:
        - secretRef:
            name: photogist-s3
    executor:
      instances: 8
      cores: 4
      memory: 4g
      # 2 GB for each core's Python worker, and 1 GB for the JVM's overhead.
      memoryOverhead: 9g
