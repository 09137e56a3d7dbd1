# The settings of `pitviper serve`. Passwords and receivers' addresses go into secrets.env.
cameras:
  north:
    source: rtsp://viewer@192.0.2.5/stream1
    password_env: NORTH_PASSWORD
    # Where a fixed camera looks. Its alarms then tell the drone's azimuth and elevation.
    # mount: {heading_deg: 0, tilt_deg: 10, fov_deg: 32}
