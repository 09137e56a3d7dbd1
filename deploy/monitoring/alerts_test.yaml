# promtool test rules deploy/monitoring/alerts_test.yaml
# In each case the namespace `ill` must raise the alert, and `well`, which comes close to it, must not.
rule_files: [../helm/pitviper/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: the last replica goes, and one of two does
    interval: 1m
    input_series:
      - {series: 'pitviper_serve_ready{namespace="ill", instance="a"}', values: 1x5 stale}
      - {series: 'pitviper_serve_ready{namespace="well", instance="a"}', values: 1x5 0x30}
      - {series: 'pitviper_serve_ready{namespace="well", instance="b"}', values: 1x40}
      - {series: 'pitviper_serve_ready{namespace="new", instance="a"}', values: 0x10 1x30}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 7m, exp_samples: []}
      - expr: &firing sum by (alertname, namespace) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="PitviperNotWatching", namespace="ill"}', value: 1}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="PitviperNotWatching", namespace="ill"}', value: 1}
          - {labels: '{alertname="PitviperReplicaNotReady", namespace="well"}', value: 1}

  - name: cameras that never answer, vanish, keep breaking, or move to another pod
    interval: 1m
    input_series:
      - {series: 'pitviper_serve_camera_up{namespace="ill", stream="never"}', values: 0x30}
      - {series: 'pitviper_serve_camera_up{namespace="ill", stream="gone"}', values: 1x5 stale}
      - {series: 'pitviper_serve_camera_up{namespace="well", stream="n", instance="a"}', values: 1x5 stale}
      - {series: 'pitviper_serve_camera_up{namespace="well", stream="n", instance="b"}', values: _x6 0 1x30}
      - {series: 'pitviper_serve_camera_reconnects_total{namespace="ill", stream="n"}', values: 0+1x30}
      - {series: 'pitviper_serve_camera_reconnects_total{namespace="well", stream="n"}', values: 500x5 502x25}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PitviperCameraDown", namespace="ill"}', value: 2}
          - {labels: '{alertname="PitviperCameraUnsteady", namespace="ill"}', value: 1}

  - name: latency and dropped frames
    interval: 1m
    input_series:
      - {series: 'pitviper_serve_stage_seconds_bucket{namespace="ill", stage="total", le="0.1"}', values: 0+980x30}
      - {series: 'pitviper_serve_stage_seconds_bucket{namespace="ill", stage="total", le="0.2"}', values: 0+1000x30}
      - {series: 'pitviper_serve_stage_seconds_bucket{namespace="ill", stage="total", le="+Inf"}', values: 0+1000x30}
      - {series: 'pitviper_serve_stage_seconds_bucket{namespace="well", stage="total", le="0.1"}', values: 0+995x30}
      - {series: 'pitviper_serve_stage_seconds_bucket{namespace="well", stage="total", le="0.2"}', values: 0+1000x30}
      - {series: 'pitviper_serve_stage_seconds_bucket{namespace="well", stage="total", le="+Inf"}', values: 0+1000x30}
      - {series: 'pitviper_serve_search_stretch{namespace="ill"}', values: 2x30}
      - {series: 'pitviper_serve_search_stretch{namespace="well"}', values: 1.4x15 4 4 1x15}
      - {series: 'pitviper_serve_frames_total{namespace="ill"}', values: 0+900x30}
      - {series: 'pitviper_serve_dropped_frames_total{namespace="ill", reason="stale"}', values: 0+100x30}
      - {series: 'pitviper_serve_frames_total{namespace="well"}', values: 0+960x30}
      - {series: 'pitviper_serve_dropped_frames_total{namespace="well", reason="stale"}', values: 0+40x30}
      - {series: 'pitviper_serve_frames_total{namespace="idle"}', values: 0x30}
      - {series: 'pitviper_serve_dropped_frames_total{namespace="idle", reason="stale"}', values: 0x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PitviperShortOfCores", namespace="ill"}', value: 1}
          - {labels: '{alertname="PitviperSlow", namespace="ill"}', value: 1}
          - {labels: '{alertname="PitviperDroppingFrames", namespace="ill"}', value: 1}
    alert_rule_test:
      - alertname: PitviperDroppingFrames
        eval_time: 20m
        exp_alerts:
          - exp_labels: {namespace: ill, severity: warning}
            exp_annotations:
              summary: 10% of the frames get no answer.
              description: The dashboard shows why. For stale frames and overload, add replicas or lower the frame rate.

  - name: models, drift and alarm frames
    interval: 1m
    input_series:
      - {series: 'pitviper_serve_model_outdated{namespace="ill"}', values: 1x30}
      - {series: 'pitviper_serve_model_outdated{namespace="well"}', values: 0x17 1x10}
      - {series: 'pitviper_serve_input_fault{namespace="ill", stream="n", fault="frozen"}', values: 1x30}
      - {series: 'pitviper_serve_input_fault{namespace="ill", stream="n", fault="flat"}', values: 0x30}
      - {series: 'pitviper_serve_input_fault{namespace="well", stream="n", fault="flat"}', values: 0x10 1x20}
      - {series: 'pitviper_serve_input_drift{namespace="well", stream="n", statistic="roughness"}', values: 9x30}
      - {series: 'pitviper_serve_alarm_frames_total{namespace="ill", outcome="failed"}', values: 0x10 1x20}
      - {series: 'pitviper_serve_alarm_frames_total{namespace="well", outcome="failed"}', values: 4x30}
      - {series: 'pitviper_serve_alarm_frames_total{namespace="well", outcome="evicted"}', values: 0+1x30}
      - {series: 'pitviper_serve_alarm_store_down{namespace="waiting"}', values: 0x15 1x15}
      - {series: 'pitviper_serve_alarm_store_down{namespace="well"}', values: 1x10 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PitviperModelOutdated", namespace="ill"}', value: 1}
          - {labels: '{alertname="PitviperInputDrift", namespace="ill"}', value: 1}
          - {labels: '{alertname="PitviperAlarmFramesLost", namespace="ill"}', value: 1}
          - {labels: '{alertname="PitviperAlarmFramesLost", namespace="waiting"}', value: 1}

  - name: a full disk, and receivers that are down, slow, refuse a message or overflow
    interval: 1m
    input_series:
      - {series: 'pitviper_serve_history_down{namespace="ill"}', values: 0x15 1x15}
      - {series: 'pitviper_serve_history_down{namespace="well"}', values: 1x10 0x8 1x10}
      - {series: 'pitviper_serve_receiver_up{namespace="ill", receiver="down", instance="a"}', values: 1x10 0x20}
      - {series: 'pitviper_serve_receiver_up{namespace="ill", receiver="down", instance="b"}', values: 1x30}
      - {series: 'pitviper_serve_receiver_up{namespace="ill", receiver="slow"}', values: 1x30}
      - {series: 'pitviper_serve_receiver_delay_seconds{namespace="ill", receiver="slow"}', values: 0+3x30}
      - {series: 'pitviper_serve_receiver_up{namespace="well", receiver="blip"}', values: 1x18 0 0 1x10}
      - {series: 'pitviper_serve_receiver_delay_seconds{namespace="well", receiver="blip"}', values: 25x30}
      - {series: 'pitviper_serve_receiver_refused_total{namespace="ill", receiver="picky"}', values: 0x10 1x20}
      - {series: 'pitviper_serve_receiver_lost_total{namespace="ill", receiver="down"}', values: 0x10 1x20}
      - {series: 'pitviper_serve_receiver_refused_total{namespace="well", receiver="blip"}', values: 3x30}
      - {series: 'pitviper_serve_receiver_lost_total{namespace="well", receiver="blip"}', values: 3x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PitviperHistoryDown", namespace="ill"}', value: 1}
          - {labels: '{alertname="PitviperReceiverDown", namespace="ill"}', value: 2}
          - {labels: '{alertname="PitviperMessagesLost", namespace="ill"}', value: 2}

  - name: the API
    interval: 1m
    input_series:
      - {series: 'pitviper_api_store_up{namespace="ill"}', values: 1x5 0x30}
      - {series: 'pitviper_api_store_up{namespace="gone"}', values: 1x5 stale}
      - {series: 'pitviper_api_store_up{namespace="well", instance="a"}', values: 0x30}
      - {series: 'pitviper_api_store_up{namespace="well", instance="b"}', values: 1x30}
      - {series: 'pitviper_api_requests_total{namespace="ill", code="OK"}', values: 0+9x30}
      - {series: 'pitviper_api_requests_total{namespace="ill", code="INTERNAL"}', values: 0+1x30}
      - {series: 'pitviper_api_requests_total{namespace="well", code="INVALID_ARGUMENT"}', values: 0+9x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PitviperApiDown", namespace="ill"}', value: 1}
          - {labels: '{alertname="PitviperApiDown", namespace="gone"}', value: 1}
          - {labels: '{alertname="PitviperApiErrors", namespace="ill"}', value: 1}

  - name: jobs that fail, wait and stall
    interval: 1m
    input_series:
      - {series: 'pitviper_jobs{namespace="ill", step="train", state="failed"}', values: 2x60 3x60}
      - {series: 'pitviper_jobs{namespace="well", step="train", state="failed", instance="a"}', values: 2x39 stale}
      - {series: 'pitviper_jobs{namespace="well", step="train", state="failed", instance="b"}', values: _x40 0 2x80}
      - {series: 'pitviper_job_oldest_waiting_seconds{namespace="ill", step="train"}', values: 0+60x70 0x50}
      - {series: 'pitviper_job_oldest_waiting_seconds{namespace="well", step="train"}', values: 0x50 0+60x25}
      - {series: 'pitviper_jobs{namespace="ill", step="render", state="running"}', values: 1x70 0x50}
      - {series: 'pitviper_job_units_done{namespace="ill", step="render"}', values: 0+5x4 20x120}
      - {series: 'pitviper_jobs{namespace="well", step="render", state="running"}', values: 1x120}
      - {series: 'pitviper_job_units_done{namespace="well", step="render"}', values: 0+1x120}
      - {series: 'pitviper_jobs{namespace="well", step="run", state="running"}', values: 1x120}
      - {series: 'pitviper_job_units_done{namespace="well", step="run"}', values: 0x120}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="PitviperJobFailed", namespace="ill"}', value: 1}
          - {labels: '{alertname="PitviperJobWaiting", namespace="ill"}', value: 1}
          - {labels: '{alertname="PitviperJobStalled", namespace="ill"}', value: 1}
      - {expr: *firing, eval_time: 110m, exp_samples: []}
