"""Sending alarms, the cameras' state and a heartbeat to webhooks and MQTT brokers.

In MQTT, the address's path starts each topic, and is `pitviper` by default. `pitviper/events` has the messages, with
QoS 1. `pitviper/status/SERVICE` is retained, and has the event `online` or `offline`, which is also the last will. The
broker's confirmation counts as delivery, so a subscriber needs QoS 1 and a persistent session to miss nothing. Pitviper
speaks MQTT 5, or 3.1.1 to a broker that lacks it; such a broker also confirms what its access rules throw away.
"""
