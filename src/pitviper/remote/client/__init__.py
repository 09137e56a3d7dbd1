"""The Python client of the job API.

    from pitviper import Client
    from pitviper.specs.backgrounds import BackgroundsSpec
    from pitviper.specs.render import RenderSpec
    from pitviper.specs.train import TrainSpec

    with Client("127.0.0.1:50051") as client:
        skies = client.wait(client.submit(BackgroundsSpec(count=50)).id)
        frames = client.wait(client.submit(RenderSpec(count=600), "sets/a", backgrounds=[skies.output]).id)
        job = client.submit(TrainSpec(), train=[frames.output, "my-frames"])
        for status in client.watch(job.id):
            print(status.state, status.units_done, status.units_total)
        client.download(job.id, "model")

Inputs go by their names in the request's message, and one without a scheme is a local path. `get`, `list`, `cancel`,
`delete`, `logs` and `manifest` do the rest. Once the server has answered, the client rides out 10 minutes without it
(`retry_timeout_s`).
"""

from pitviper.remote.client.client import Client
from pitviper.remote.protocol.status import LogLine, Status

__all__ = ["Client", "LogLine", "Status"]
