"""Sending alarms, the cameras' state and a heartbeat to webhooks and MQTT brokers."""
