"""Cameras and files that the service reads itself.

RTSP goes over TCP. An HTTP camera gets the password only when it asks, by Digest or Basic authentication. Redirects are
followed only on the same camera, and no proxy is used. `SSL_CERT_FILE` names a certificate of your own. No log, error,
metric or page shows a camera's address. Timestamps are the times at which frames were decoded. A camera's tracks and
past end when it fails or changes its size, and it is opened again with pauses of up to 5 s.
"""
