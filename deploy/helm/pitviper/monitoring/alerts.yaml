# Prometheus rules. deploy/monitoring/alerts_test.yaml tests each, and docs/reference/services.md lists them.
groups:
  - name: pitviper-inference
    rules:
      # A deleted pod leaves no series at 0, so this asks what was there before.
      - alert: PitviperNotWatching
        expr: >-
          max by (namespace) (max_over_time(pitviper_serve_ready[1d])) == 1
          unless max by (namespace) (pitviper_serve_ready) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica can answer, so nothing is being detected.
          description: Check the inference pods, Triton and the promoted model.
      - alert: PitviperReplicaNotReady
        expr: max by (namespace, instance) (pitviper_serve_ready) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no model that answers."
          description: Promote a model if none has been, or check this replica's Triton.
      - alert: PitviperCameraDown
        expr: >-
          max by (namespace, stream) (max_over_time(pitviper_serve_camera_up[1h]))
          unless max by (namespace, stream) (pitviper_serve_camera_up) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The camera {{ $labels.stream }} gives no frames."
          description: Check the camera, its network and its password. The service keeps trying.
      - alert: PitviperCameraUnsteady
        expr: sum by (namespace, stream) (increase(pitviper_serve_camera_reconnects_total[30m])) > 10
        labels: {severity: warning}
        annotations:
          summary: "The camera {{ $labels.stream }} keeps being opened again."
          description: Each break ends its tracks. Check its network.
      - alert: PitviperSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (namespace, le) (rate(pitviper_serve_stage_seconds_bucket{stage="total"}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One frame in a hundred takes over 100 ms.
          description: The dashboard shows which stage. If it is the queue, add replicas.
      - alert: PitviperShortOfCores
        expr: max by (namespace) (avg_over_time(pitviper_serve_search_stretch[5m])) > 1.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Whole frames are searched less often than the settings ask.
          description: A drone that hardly moves is found later. Give the service more cores or fewer cameras.
      - alert: PitviperDroppingFrames
        expr: >-
          sum by (namespace) (rate(pitviper_serve_dropped_frames_total[5m]))
          / (sum by (namespace) (rate(pitviper_serve_dropped_frames_total[5m]))
          + sum by (namespace) (rate(pitviper_serve_frames_total[5m]))) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the frames get no answer."
          description: The dashboard shows why. For stale frames and overload, add replicas or lower the frame rate.
      - alert: PitviperModelOutdated
        expr: max by (namespace) (pitviper_serve_model_outdated) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The promoted model cannot be loaded.
          description: An earlier one answers, until its replica restarts. Read the log, then roll back or promote another.
      - alert: PitviperInputDrift
        expr: max by (namespace, stream, fault) (pitviper_serve_input_fault) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The picture of {{ $labels.stream }} is {{ $labels.fault }}."
          description: Look at it on the live page. Check the camera's lens, focus, shutter, polarity, palette and frame rate.
      - alert: PitviperAlarmFramesLost
        expr: >-
          sum by (namespace) (increase(pitviper_serve_alarm_frames_total{outcome="failed"}[15m])) > 0
          or max by (namespace) (pitviper_serve_alarm_store_down) == 1
        labels: {severity: warning}
        annotations:
          summary: Alarm frames could not be saved.
          description: Check the store and its free space.
      - alert: PitviperHistoryDown
        expr: max by (namespace) (pitviper_serve_history_down) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Alarms cannot be stored.
          description: Free some space in the state folder before the service restarts. Alarms are still sent.
      # A receiver that is only slow fails no try, and one that is down may have nothing waiting.
      - alert: PitviperReceiverDown
        expr: >-
          min by (namespace, receiver) (pitviper_serve_receiver_up) == 0
          or max by (namespace, receiver) (pitviper_serve_receiver_delay_seconds) > 30
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Alarms do not reach the receiver {{ $labels.receiver }}, or reach it late."
          description: The log and /v1/status say why. Its messages wait, and are sent when it is back.
      - alert: PitviperMessagesLost
        expr: >-
          sum by (namespace, receiver) (increase(pitviper_serve_receiver_refused_total[1h])) > 0
          or sum by (namespace, receiver) (increase(pitviper_serve_receiver_lost_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The receiver {{ $labels.receiver }} has refused a message, or its outbox has overflowed."
          description: The log names each refused message. If the receiver wants only some events, list them in its `events`.

  - name: pitviper-jobs
    rules:
      - alert: PitviperApiDown
        expr: >-
          max by (namespace) (max_over_time(pitviper_api_store_up[1d]))
          unless max by (namespace) (pitviper_api_store_up) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the job API is up and reaches the store.
          description: No job can be submitted. Check the API's pods, the store and its keys.
      - alert: PitviperApiErrors
        expr: >-
          sum by (namespace) (rate(pitviper_api_requests_total{code=~"INTERNAL|UNKNOWN|UNAVAILABLE|DATA_LOSS"}[10m]))
          / sum by (namespace) (rate(pitviper_api_requests_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the API's calls fail through no fault of the caller."
          description: Read the API's log.
      # Failed jobs stay on record, so only a rise is news. A restarted API's first figures are none.
      - alert: PitviperJobFailed
        expr: >-
          max by (namespace, step) (pitviper_jobs{state="failed"})
          > max by (namespace, step) (max_over_time(pitviper_jobs{state="failed"}[10m] offset 30m))
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.step }} job has failed."
          description: "`pitviper jobs list` gives the cause. Submitting it again resumes it."
      - alert: PitviperJobWaiting
        expr: max by (namespace, step) (pitviper_job_oldest_waiting_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.step }} job has had no worker for long."
          description: "`pitviper jobs list` says why: usually no free GPU, a quota or an image that cannot be pulled."
      # A run advances only as its steps end, and those are watched themselves.
      - alert: PitviperJobStalled
        expr: >-
          max by (namespace, step) (pitviper_jobs{state="running", step!="run"}) > 0
          and max by (namespace, step) (changes(pitviper_job_units_done[30m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A running {{ $labels.step }} job makes no progress."
          description: "Read `pitviper jobs logs`. Cancelling it and submitting it again resumes it."
