# Values that turn on every part that the defaults leave off.
image: {pullSecrets: [registry-login], tag: "7"}
tls: {secretName: certificate}
minio: {enabled: false}
s3: {bucket: thermal, endpoint: "https://s3.example.com", existingSecret: keys, caSecret: s3-authority}
serviceAccountAnnotations: {example.com/role: pitviper}
pools:
  serving: {runtimeClassName: nvidia}
  spot: {label: example.com/spot, values: ["true"]}
api: {serviceType: LoadBalancer}
jobs:
  keepSeconds: 2592000
  env: {HTTPS_PROXY: "http://proxy.example.com:3128", HF_HUB_OFFLINE: 1}
  envSecret: hub
  modelCache: {storageClass: nfs}
workers:
  render: {pool: spot, cpu: 0.5}
inference:
  model: s3://thermal/runs/first/model
  engine: {data: s3://thermal/val}
  autoscaling: {streamsPerReplica: 16}
  alarms: true
  zones: {north: [{points: [0, 0.8, 1, 1]}]}
  cameras: {north: {source: "rtsp://viewer@camera.example.com:554/stream1", password_env: NORTH_PASSWORD}}
  cameraSecret: camera-passwords
  state: {storageClass: fast, storage: 2500Gi}
  history: {max_mb: 2000000}
  delivery: {receivers: {tower: {url_env: TOWER_URL}}}
  deliverySecret: receiver-addresses
ingress:
  className: traefik
  tlsSecret: public-certificate
  api: {host: api.example.com, annotations: {example.com/protocol: grpc}}
  inferenceHttp: {host: live.example.com}
  inferenceGrpc: {host: detect.example.com}
networkPolicy:
  clients: [{ipBlock: {cidr: 192.0.2.0/24}}]
  extraEgress: [{ports: [{port: 3128}]}]
monitoring: {prometheusLabels: {release: prometheus}}
