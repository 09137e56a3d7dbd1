"""The job API. A server holds no state: all is in the store, or with the scheduler.

[protos/pitviper/v1](../../protos/pitviper/v1) describes `BackgroundService`, `RenderService`, `AnalyzerService`,
`TrainerService` and `ExperimentService`, whose calls start jobs. `google.longrunning.Operations` gets, lists, waits
for, cancels and deletes them. `JobService` has `WatchJob` and `ReadLogs`, and `FileService` moves files.

An operation's name follows from the spec, the inputs and the output, so every call is safe to repeat. Locations are
whole, or relative to the store; those of a folder store begin with `file://`. Your own layout is converted before its
upload, so only frames and labels leave your machine. Names must be UTF-8, without backslashes. `run` starts a driver
job, whose `run.json` lists where its steps lie. Local workers end with their server, and try no shard twice; repeat the
request to resume.

- `UNAUTHENTICATED`: the token is missing or wrong.
- `PERMISSION_DENIED`: a location is outside the store, or a spec holds a path.
- `INVALID_ARGUMENT`: a setting is wrong, an input is missing or unfinished, or the data is bad.
- `FAILED_PRECONDITION`: the output holds something else, or another job is writing it.
- `NOT_FOUND`: there is no such job or file.
- `RESOURCE_EXHAUSTED`: the request is too large, or there are too many unfinished jobs.
- `UNAVAILABLE`: the store or Kubernetes does not answer. Repeat the call.

The limits are 1,000 unfinished jobs, 16 MiB and 200 locations of 700 bytes in a request, 200,000 files in an input, 50
GB in an uploaded file, 200 waiting calls for each server, 256 workers for a job, and 20 million characters in a
worker's log. While the store is down, workers wait for 10 minutes and commands for 20 s.
"""
