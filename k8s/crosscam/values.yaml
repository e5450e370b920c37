# Built from deploy/Dockerfile, and pushed to a registry of yours.
image: ""
imagePullSecrets: []
# The version of Ray in the image.
rayVersion: 2.61.0

# site.yaml, without `redis`. Its `name` is the release's, unless given. Changes take effect without a restart.
site:
  cameras: {}

# A Secret whose keys become environment variables, for ${NAME} in the site.
cameraSecret: ""
# A Secret with the keys `token` and `redis-password`. Without one, both are made at random, once.
existingSecret: ""

# The application's options: see docs/kubernetes.md.
options:
  workers: 1
  worker_cpus: 2
  model_cpus: 1
  max_model_replicas: 4

head:
  resources:
    requests: {cpu: 500m, memory: 3Gi}
    limits: {cpu: 2, memory: 3Gi}

cpu:
  minReplicas: 1
  maxReplicas: 8
  nodeSelector: {}
  tolerations: []
  resources:
    requests: {cpu: 6, memory: 6Gi}
    limits: {cpu: 6, memory: 6Gi}

gpu:
  enabled: false
  # Built from deploy/Dockerfile.gpu.
  image: ""
  # Of a GPU, for each camera worker and model replica.
  share: 0.25
  minReplicas: 1
  maxReplicas: 4
  nodeSelector: {}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  resources:
    requests: {cpu: 8, memory: 16Gi}
    limits: {cpu: 8, memory: 16Gi, nvidia.com/gpu: 1}

engineCache:
  # A ReadWriteMany claim. Without one, each new pod builds its TensorRT engines again.
  claim: ""

redis:
  # HOST:PORT of a Redis 8 of your own, with `noeviction`. Its password goes in existingSecret.
  external: ""
  tls: false
  image: redis:8.2
  maxmemory: 4gb
  storage: 20Gi
  storageClass: ""
  resources:
    requests: {cpu: 500m, memory: 6Gi}
    limits: {memory: 6Gi}

networkPolicy:
  enabled: true
  # Who may reach the API. With none listed, the pods of the release's namespace.
  apiClients: []

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

serviceMonitor:
  enabled: false
